"""Finds the compiler for a target: the user's setting first, then the usual places."""

import importlib.util
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Literal

from kernelmill.blueprint.model import Target
from kernelmill.build.compilers.environment import COMPILER_SETTINGS, FLAG_VARIABLES, folder_settings
from kernelmill.build.compilers.flags import architecture_flags
from kernelmill.build.compilers.probe import TIMEOUT_SECONDS, Probe, probe, words_digest
from kernelmill.errors import KernelmillError

Kind = Literal["amd", "nvidia", "host", "hip"]

WHAT_TO_INSTALL: dict[Kind, str] = {
    "amd": "Run `pip install 'ziglang==0.17.*'` (kernelmill's `toolchain` extra; it needs no root), "
    "or install ROCm, or a recent clang with its lld",
    "nvidia": "Run `pip install nvidia-cuda-nvcc` (it needs no root), "
    "or install the CUDA toolkit, 12.0 or newer, and put nvcc on PATH",
    "host": "Install a C++17 compiler, such as g++",
    "hip": "Host functions need hipcc: install ROCm, or Debian's hipcc package",
}
USUAL_NAMES: dict[Kind, str] = {"amd": "clang++", "nvidia": "nvcc", "host": "c++", "hip": "hipcc"}
ZIG_WHEEL = "ziglang"
OLDEST_SYSTEM_CLANG = 18  # earlier ones lack __bf16 arithmetic on AMD GPUs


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

    def probe(self, flags: Sequence[str]) -> Probe:
        return probe([*self.argv, *flags], self.environment, self.kind == "nvidia")


def compiler_kind(target: Target | None, whole: bool = False) -> Kind:
    """None stands for the library's host code. `whole` is for host functions, which have both sides."""
    if target is None or target.emulated:
        return "host"
    return "hip" if whole and target.vendor == "amd" else target.vendor


def find_compiler(target: Target | None, whole: bool = False) -> Compiler:
    kind = compiler_kind(target, whole)
    setting = _setting(kind)
    refusals = []
    for command in candidates(kind):
        try:
            compiler = _identify(kind, command)
            if target and kind in ("amd", "nvidia"):
                _check_builds(compiler, target)
        except MissingCompilerError as refusal:
            refusals.append(f"\n  {setting + '=' if setting else ''}{command}: {refusal}")
        else:
            return compiler
    raise MissingCompilerError(
        f"no compiler for {target.name if target else 'host code'}{''.join(refusals)}\n"
        f"  {WHAT_TO_INSTALL[kind]}; or set {COMPILER_SETTINGS[kind]} to the compiler's path."
    )


def compiler_or_usual(target: Target | None, whole: bool = False) -> Compiler:
    """For a command that compiles nothing: a missing compiler goes by its usual name."""
    try:
        return find_compiler(target, whole)
    except MissingCompilerError:
        kind = compiler_kind(target, whole)
        return Compiler(kind, (USUAL_NAMES[kind],), version="", identity="missing")


def candidates(kind: Kind) -> list[str]:
    """The commands to try, in order. A user's setting is the only one."""
    setting = _setting(kind)
    return [os.environ[setting]] if setting else list(_usual_programs(kind))


def _setting(kind: Kind) -> str | None:
    """The variable by which the user has chosen a compiler."""
    names = [COMPILER_SETTINGS[kind], *(["CXX"] if kind == "host" else [])]
    return next((name for name in names if os.environ.get(name, "").strip()), None)


def _usual_programs(kind: Kind) -> Iterator[str]:
    setting = os.environ.get
    if kind == "host":
        names = ["c++", "g++", "clang++"]
    elif kind == "nvidia":
        names = cuda_programs("nvcc")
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


def cuda_programs(name: str) -> list[str]:
    """Where a program of the CUDA toolkit may be, in order."""
    homes = filter(None, [os.environ.get("CUDA_HOME"), os.environ.get("CUDA_PATH")])
    # NVIDIA's wheels share the package `nvidia`, with a folder for each major version of CUDA.
    package = importlib.util.find_spec("nvidia")
    folders = map(Path, package.submodule_search_locations or ()) if package else ()
    wheels = [path for folder in folders for path in sorted(folder.glob(f"cu*/bin/{name}"), reverse=True)]
    return [*(f"{home}/bin/{name}" for home in homes), name, f"/usr/local/cuda/bin/{name}", *map(str, wheels)]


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


def _identify(kind: Kind, command: str) -> Compiler:
    environment = folder_settings()
    if kind == "hip":
        environment["HIP_PLATFORM"] = "amd"  # or hipcc turns to any nvcc that it finds
    if command == ZIG_WHEEL and (wheel := importlib.util.find_spec(ZIG_WHEEL)) and wheel.origin:
        # The binary itself: `python -m ziglang` would start an interpreter for each instance.
        zig = environment["KERNELMILL_ZIG"] = str(Path(wheel.origin).with_name("zig"))
        argv = [zig, "clang", f"-B{Path(__file__).with_name('zig_linker')}"]
    else:
        argv = command_words(command)
    lines = _output((*argv, "--version"), environment).splitlines()
    lines = [line for line in lines if not line.startswith(("InstalledDir", "Configuration file"))]
    identity = words_digest([*argv, *lines, *(os.environ.get(name, "") for name in FLAG_VARIABLES)])
    version = next((line for line in lines if re.search(r"\d\.\d", line)), "unknown version")
    return Compiler(kind, tuple(argv), version, identity, environment)


def command_words(command: str) -> list[str]:
    """A program's path, or words as a shell splits them: `ccache g++`. Paths come back absolute."""
    try:
        program, *rest = [command] if shutil.which(command) else shlex.split(command)
    except ValueError as error:
        raise MissingCompilerError(str(error).lower()) from None
    if not (path := shutil.which(program)):
        raise MissingCompilerError("no such program")
    rest = [str(Path(word).absolute()) if "/" in word and Path(word).exists() else word for word in rest]
    return [str(Path(path).absolute()), *rest]


def _check_builds(compiler: Compiler, target: Target) -> None:
    """Build an empty file, which shows that the compiler has the target, and a clang its linker."""
    options = ("--dryrun",) if compiler.kind == "nvidia" else ()
    _run_once((*compiler.argv, *options, *architecture_flags(target), os.devnull, "-o", os.devnull), compiler)


@cache
def _run_once(argv: tuple[str, ...], compiler: Compiler) -> None:
    _output(argv, compiler.environment)


def _output(argv: tuple[str, ...], environment: dict[str, str]) -> str:
    try:
        finished = subprocess.run(
            argv,
            env={**os.environ, "LC_ALL": "C", **environment},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise MissingCompilerError(str(error)) from None
    if finished.returncode:
        raise MissingCompilerError(finished.stderr.partition("\n")[0] or f"exit status {finished.returncode}")
    return finished.stdout
