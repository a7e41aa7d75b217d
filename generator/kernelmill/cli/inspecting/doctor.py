"""`kernelmill doctor`."""

import ctypes
import importlib.util
import os
import tempfile
from collections import defaultdict
from pathlib import Path

import click

from kernelmill.blueprint.targets import load_targets
from kernelmill.build.compilers.gpus import default_targets, find_gpus
from kernelmill.build.compilers.process import run_process
from kernelmill.build.compilers.toolchain import MissingCompilerError, find_compiler
from kernelmill.build.request import DEFAULT_TIMEOUT_SECONDS
from kernelmill.build.reuse.cache import Cache
from kernelmill.build.reuse.cache_settings import cache_cap, cache_folder
from kernelmill.build.reuse.digests import Digests
from kernelmill.build.scheduling.machine import capacity
from kernelmill.paths import RUNTIME
from kernelmill.render.text import render

RUNTIMES = {"CUDA driver": "libcuda.so.1", "zstd": "libzstd.so.1"}
EXTRAS = {"toolchain": "ziglang", "cluster": "distributed", "torch": "torch"}
GIB = 1 << 30


@click.command()
def command() -> None:
    """Show the compilers, runtimes and GPUs that were found."""
    sections = {"Compilers": _compilers, "Runtimes": _runtimes, "GPUs": _gpus, "Machine": _machine}
    for title, lines in sections.items():
        click.echo("\n  ".join([title, *(line.replace("\n", "\n  ") for line in lines())]))


def _compilers() -> list[str]:
    users = defaultdict(list)
    missing = []
    for target in [None, *(target for target in load_targets().values() if not target.emulated)]:
        try:
            compiler = find_compiler(target)
        except MissingCompilerError as error:
            missing.append(str(error))
        else:
            users[compiler].append(target.name if target else "host code and emulators")
    found = [f"{', '.join(names)}: {c.version} ({c.argv[0]})" for c, names in users.items()]
    return [*found, *missing, _hipcc()]


def _hipcc() -> str:
    target = next(each for each in load_targets().values() if each.vendor == "amd" and not each.emulated)
    try:
        compiler = find_compiler(target, whole=True)
    except MissingCompilerError:
        return "host functions on AMD: no hipcc, which only template libraries need"
    return f"host functions on AMD: {compiler.version} ({compiler.argv[0]})"


def _runtimes() -> list[str]:
    others = (f"{name}: {soname if _loads(soname) else 'not found'}" for name, soname in RUNTIMES.items())
    return [f"HIP: {hip_library()}", *others]


def hip_library() -> str:
    """Runs the very search that a built library does."""
    try:
        compiler = find_compiler(None)
    except MissingCompilerError:
        return "not looked for, which takes the compiler for host code"
    with tempfile.TemporaryDirectory() as name:
        Path(name, "find.cpp").write_text(render("find_hip.cpp"))
        flags = ("-std=c++17", "-shared", "-fPIC", f"-I{RUNTIME}", "find.cpp", "-ldl", "-o", "find.so")
        compiled = run_process(
            [*compiler.argv, *flags], Path(name), compiler.environment, DEFAULT_TIMEOUT_SECONDS
        )
        if compiled.fault:
            return f"not looked for, since the compiler {compiled.fault}\n{compiled.output}"
        search = ctypes.CDLL(f"{name}/find.so").km_hip_path
    search.restype = ctypes.c_char_p
    return os.fsdecode(search() or b"not found")


def _loads(soname: str) -> bool:
    try:
        ctypes.CDLL(soname)
    except OSError:
        return False
    return True


def _gpus() -> list[str]:
    gpus = find_gpus()
    lines = [
        f"{gpu.name}: {gpu.target(load_targets()) or gpu.architectures[0] + ', which targets.yaml lacks'}"
        for gpu in gpus
    ]
    return [*(lines or ["none"]), f"default targets: {', '.join(default_targets(gpus))}"]


def _machine() -> list[str]:
    room = capacity()
    used = sum(size for _, size, _ in Cache(Digests()).entries())
    extras = [extra for extra, module in EXTRAS.items() if importlib.util.find_spec(module)]
    return [
        f"{room.cores} cores, {room.free_bytes / GIB:.1f} GiB free",
        f"cache: {cache_folder().parent}, {used / GIB:.2f} of {cache_cap() / GIB:.2f} GiB",
        f"extras installed: {', '.join(extras) or 'none'}",
    ]
