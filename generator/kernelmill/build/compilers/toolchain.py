"""Finds the compiler for a target: the user's setting first, then the usual places."""

import hashlib
import importlib.util
import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

from kernelmill.blueprint.model import Target
from kernelmill.build.compilers.flags import architecture_flags
from kernelmill.build.reuse.environment import COMPILER_SETTINGS, FLAG_VARIABLES
from kernelmill.errors import KernelmillError

Kind = Literal["amd", "nvidia", "host", "hip"]

WHAT_TO_INSTALL: dict[Kind, str] = {
    "amd": "Run `pip install 'ziglang==0.17.*'` (kernelmill's `toolchain` extra; it needs no root), "
    "or install ROCm, or a recent clang with its lld",
    "nvidia": "Install the CUDA toolkit, 12.0 or newer, and put nvcc on PATH",
    "host": "Install a C++17 compiler, such as g++",
    "hip": "Host functions need hipcc: install ROCm, or Debian's hipcc package",
}
ZIG_WHEEL = "ziglang"
OLDEST_SYSTEM_CLANG = 18  # earlier ones lack __bf16 arithmetic on AMD GPUs
PROBE_TIMEOUT_SECONDS = 60


class MissingCompilerError(KernelmillError):
    """No compiler was found for a target."""


@dataclass(frozen=True)
class Compiler:
    kind: Kind
    argv: tuple[str, ...]
    version: str
    identity: str
    """Equal for equal compilers, wherever they are installed."""
    environment: dict[str, str] = field(default_factory=dict, compare=False)


def compiler_kind(target: Target | None, whole: bool = False) -> Kind:
    """None stands for the library's host code. `whole` is for host functions, which have both sides."""
    if target is None or target.emulated:
        return "host"
    return "hip" if whole and target.vendor == "amd" else target.vendor


def find_compiler(target: Target | None, whole: bool = False) -> Compiler:
    kind = compiler_kind(target, whole)
    setting = os.environ.get(COMPILER_SETTINGS[kind])
    refusals = []
    for program in [setting] if setting else _usual_programs(kind):
        try:
            compiler = _identify(kind, program)
            if target and kind == "amd":
                _check_builds(compiler, target)
        except MissingCompilerError as refusal:
            refusals.append(f"\n  {COMPILER_SETTINGS[kind] + '=' if setting else ''}{program}: {refusal}")
        else:
            return compiler
    raise MissingCompilerError(
        f"no compiler for {target.name if target else 'host code'}{''.join(refusals)}\n"
        f"  {WHAT_TO_INSTALL[kind]}; or set {COMPILER_SETTINGS[kind]} to the compiler's path."
    )


def _usual_programs(kind: Kind) -> Iterator[str]:
    setting = os.environ.get
    if kind == "host":
        names = [setting("CXX", ""), "c++", "g++", "clang++"]
    elif kind == "nvidia":
        homes = filter(None, [setting("CUDA_HOME"), setting("CUDA_PATH")])
        names = [*(f"{home}/bin/nvcc" for home in homes), "nvcc", "/usr/local/cuda/bin/nvcc"]
    elif kind == "hip":
        names = [f"{setting('ROCM_PATH') or '/opt/rocm'}/bin/hipcc", "hipcc"]
    else:
        homes = filter(None, [setting("ROCM_PATH"), "/opt/rocm"])
        names = [*(f"{home}/llvm/bin/clang++" for home in homes), "amdclang++"]
    yield from filter(None, map(shutil.which, names))
    if kind == "amd":
        yield from _system_clangs()
        if importlib.util.find_spec(ZIG_WHEEL):
            yield ZIG_WHEEL


def _system_clangs() -> list[str]:
    """The clangs on PATH that are recent enough, newest first."""
    found: dict[Path, tuple[int, str]] = {}
    for folder in os.get_exec_path():
        for path in sorted(Path(folder).glob("clang++*")):
            # The name of a link's end nearly always has the version: /usr/lib/llvm-19/bin/clang, clang-19.
            numbered = re.search(r"(?:llvm|clang|clang\+\+)-(\d+)", f"{path.name} {path.resolve()}")
            version = int(numbered[1]) if numbered else OLDEST_SYSTEM_CLANG
            if re.fullmatch(r"clang\+\+(-\d+)?", path.name) and version >= OLDEST_SYSTEM_CLANG:
                found.setdefault(path.resolve(), (-version, str(path)))
    return [path for _, path in sorted(found.values())]


def _identify(kind: Kind, program: str) -> Compiler:
    argv: tuple[str, ...]
    environment = {"HIP_PLATFORM": "amd"} if kind == "hip" else {}  # or hipcc turns to any nvcc that it finds
    if program == ZIG_WHEEL and (wheel := importlib.util.find_spec(ZIG_WHEEL)) and wheel.origin:
        # The binary itself: `python -m ziglang` would start an interpreter for each instance.
        zig = str(Path(wheel.origin).with_name("zig"))
        argv = (zig, "clang", f"-B{Path(__file__).with_name('zig_linker')}")
        environment = {"KERNELMILL_ZIG": zig}
    elif path := shutil.which(program):
        argv = (str(Path(path).absolute()),)
    else:
        raise MissingCompilerError("no such program")
    lines = _probe((*argv, "--version"), environment).splitlines()
    lines = [line for line in lines if not line.startswith(("InstalledDir", "Configuration file"))]
    with Path(argv[0]).open("rb") as executable:
        # The start of the file tells apart two builds of one version, and holds all of a wrapper script.
        start = executable.read(1 << 16)
    description = [*lines, *(os.environ.get(name, "") for name in FLAG_VARIABLES)]
    identity = hashlib.sha256(os.fsencode("\n".join(description)) + start).hexdigest()
    version = next((line for line in lines if re.search(r"\d\.\d", line)), "unknown version")
    return Compiler(kind, argv, version, identity, environment)


def _check_builds(compiler: Compiler, target: Target) -> None:
    """Build an empty file, which shows that this clang has both the target and a linker."""
    _probe_once((*compiler.argv, *architecture_flags(target), os.devnull, "-o", os.devnull), compiler)


@cache
def _probe_once(argv: tuple[str, ...], compiler: Compiler) -> None:
    _probe(argv, compiler.environment)


def _probe(argv: tuple[str, ...], environment: dict[str, str]) -> str:
    try:
        finished = subprocess.run(
            argv,
            env={**os.environ, "LC_ALL": "C", **environment},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=PROBE_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise MissingCompilerError(str(error)) from None
    if finished.returncode:
        raise MissingCompilerError(finished.stderr.partition("\n")[0] or f"exit status {finished.returncode}")
    return finished.stdout
