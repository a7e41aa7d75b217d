"""What `--debug` adds: line numbers everywhere, and AddressSanitizer on an emulator."""

import platform
import subprocess

from kernelmill.blueprint.model import Target
from kernelmill.build.compilers.toolchain import Compiler
from kernelmill.errors import KernelmillError


def debug_flags(target: Target | None, compiler: Compiler) -> tuple[str, ...]:
    """None stands for host code. Optimisation stays on: kernels depend on inlining and unrolling."""
    if compiler.kind == "nvidia":
        return "-lineinfo", "-Xcompiler", "-g"
    # With g++'s statement frontiers, gdb finds no line to stop at in an inlined kernel.
    lines = ("-g", "-fdebug-compilation-dir=." if _is_clang(compiler) else "-gno-statement-frontiers")
    if not (target and target.emulated):
        return lines
    # The sanitizer's library is left out of the link. A process without it then gets an error, not an abort.
    unlinked = () if _is_clang(compiler) else ("-static-libasan",)
    return (*lines, "-fsanitize=address", "-fno-omit-frame-pointer", *unlinked)


def sanitizer_libraries(compiler: Compiler) -> list[str]:
    """What a process must preload. The sanitizer intercepts exceptions only if it finds libstdc++ at once."""
    sanitizer = f"libclang_rt.asan-{platform.machine()}.so" if _is_clang(compiler) else "libasan.so"
    asked = [*compiler.argv, f"-print-file-name={sanitizer}"]
    path = subprocess.run(asked, capture_output=True, text=True).stdout.strip()
    if not path.startswith("/"):
        raise KernelmillError(f"--debug needs {sanitizer} for {compiler.argv[0]}; install its package")
    return [path, "libstdc++.so.6"]


def _is_clang(compiler: Compiler) -> bool:
    return compiler.kind in ("amd", "hip") or "clang" in compiler.version
