"""How one file is compiled."""

import os
import re
import shlex
from pathlib import Path
from typing import NamedTuple

from kernelmill.blueprint.model import Target
from kernelmill.build.compilers.toolchain import Compiler


class Recipe(NamedTuple):
    compiler: Compiler
    flags: tuple[str, ...]
    folder: Path
    file_name: str
    include_dirs: tuple[Path, ...]
    target: Target | None
    """None for what gives a host object: host code, and instances that are host functions."""
    real_paths: bool = False
    """Whether the compiler sees where its files really are, which debug information has to name."""

    @property
    def source(self) -> str:
        return f"{self.folder}/{self.file_name}"

    @property
    def roots(self) -> tuple[Path, ...]:
        """Where a quoted include is looked for, in order."""
        return (self.folder, *self.include_dirs)

    @property
    def environment(self) -> dict[str, str]:
        """Debug information names the compiler's working folder, and g++ takes that name from PWD."""
        return self.compiler.environment | ({"PWD": "/proc/self/cwd"} if self.real_paths else {})

    @property
    def confuses_nvcc(self) -> bool:
        """nvcc hands its arguments to a shell, and splits lists at commas."""
        return self.compiler.kind == "nvidia" and bool(
            re.search(r"""[$`"',\\]""", "".join(map(str, self.roots)))
        )

    def command(self) -> str:
        """A shell command that repeats the compile from any folder."""
        files = [self.source, "-o", f"{Path(self.file_name).stem}.o"]
        if not self.confuses_nvcc:
            return f"{self.command_start()} {shlex.join(files)}"
        files[0] = self.file_name
        return f"cd {shlex.quote(str(self.folder))} && {self.command_start()} {shlex.join(files)}"

    def command_start(self) -> str:
        """All but the source and the output."""
        environment, includes = self.environment, [f"-I{folder}" for folder in self.include_dirs]
        if self.confuses_nvcc:
            folders = [*map(str, self.include_dirs), *filter(None, [environment.get("CPATH")])]
            environment, includes = environment | {"CPATH": os.pathsep.join(folders)}, []
        settings = ["env", *(f"{name}={value}" for name, value in environment.items())] if environment else []
        return shlex.join([*settings, *self.compiler.argv, *self.flags, *includes])
