"""Runs a build's links, and keeps what they cost and which files they read."""

import os
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path

from kernelmill.build.compilers.process import run_process
from kernelmill.build.compilers.toolchain import Compiler
from kernelmill.errors import KernelmillError

TIMEOUT_SECONDS = 3600


class Linker:
    def __init__(self, work: Path, show: Callable[[str], None] | None) -> None:
        self.work, self._show = work, show
        self.cpu_seconds = 0.0
        self.read: set[Path] = set()
        """The libraries and start-up files from outside the build."""

    def link(self, compiler: Compiler, arguments: Sequence[str], output: Path) -> None:
        """`arguments` name their files relative to `work`."""
        argv = [*compiler.argv, *arguments, "-o", output.name]
        if self._show:
            self._show(shlex.join(argv))
        finished = run_process(
            [*argv, "-Xlinker", "--trace"], self.work, compiler.environment, TIMEOUT_SECONDS
        )
        # The trace gives each input a line of its own; a member of an archive is in brackets.
        lines = {line: Path(line.partition("(")[0]) for line in finished.output.splitlines()}
        traced = {line: path for line, path in lines.items() if os.path.isfile(self.work / path)}  # noqa: PTH113
        if finished.fault:
            messages = "\n".join(line for line in lines if line not in traced)
            raise KernelmillError(
                f"{output.name}: the linker {finished.fault}\n{shlex.join(argv)}\n{messages}"
            )
        self.read |= {path for path in traced.values() if path.is_absolute()}
        self.cpu_seconds += finished.cpu_seconds
        (self.work / output.name).rename(output)
