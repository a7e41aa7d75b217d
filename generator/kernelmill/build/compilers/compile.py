"""One run of a compiler, the same on this machine and on a cluster's worker."""

import hashlib
import os
import re
import shlex
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import zstandard
from elftools.common.exceptions import ELFError

from kernelmill.blueprint.model import Target
from kernelmill.build.compilers.code_object import Resources, read_resources
from kernelmill.build.compilers.process import run_process
from kernelmill.build.compilers.toolchain import Compiler

COMPRESSION_LEVEL = 9
ROOT_LINK = re.compile(r"\bkm_root(\d+)/")


@dataclass(frozen=True)
class Recipe:
    compiler: Compiler
    flags: tuple[str, ...]
    source: Path
    include_dirs: tuple[Path, ...]
    target: Target | None
    """None for what gives a host object: host code, and instances that are host functions."""

    @property
    def roots(self) -> tuple[Path, ...]:
        """Where a quoted include is looked for, in order."""
        return (self.source.parent, *self.include_dirs)

    def command(self) -> str:
        """A shell command that repeats the compile from any folder."""
        settings = [f"{name}={shlex.quote(value)}" for name, value in self.compiler.environment.items()]
        includes = [f"-I{folder}" for folder in self.include_dirs]
        argv = [*self.compiler.argv, *self.flags, *includes, str(self.source), "-o", f"{self.source.stem}.o"]
        return " ".join([*settings, shlex.join(argv)])


@dataclass(frozen=True)
class Artifact:
    """A compiled code object or host object."""

    frame: bytes
    """The file, as one zstd frame with a checksum. It goes into a pack as it is."""
    size: int
    sha256: str
    cpu_seconds: float
    peak_bytes: int
    resources: Resources | None

    def content(self) -> bytes:
        return zstandard.decompress(self.frame)


@dataclass(frozen=True)
class Compiled:
    artifact: Artifact
    headers: tuple[str, ...]
    """What the source included: relative to one of the recipe's roots, or absolute."""
    output: str

    @property
    def peak_bytes(self) -> int:
        return self.artifact.peak_bytes


@dataclass(frozen=True)
class Failed:
    fault: str
    output: str
    peak_bytes: int = 0


def run_compiler(
    recipe: Recipe, scratch: Path, timeout: float, cancelled: Callable[[], bool] = lambda: False
) -> Compiled | Failed:
    """Compile in a folder of its own, which reaches the roots through links with fixed names.

    The compiler thus sees no real path: none can end up in the object, or in the shell that nvcc runs.
    """
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder = Path(name)
        for number, root in enumerate(recipe.roots):
            (folder / f"km_root{number}").symlink_to(root)
        finished = run_process(_argv(recipe), folder, recipe.compiler.environment, timeout, cancelled)
        if finished.fault:
            return Failed(finished.fault, finished.output, finished.peak_bytes)
        try:
            code = (folder / "object").read_bytes()
            headers = _included(os.fsdecode((folder / "object.d").read_bytes()), recipe.source.name)
            resources = read_resources(code, recipe.target) if recipe.target else None
        except (FileNotFoundError, ELFError, ValueError) as error:
            return Failed(f"gave no usable object: {error}", finished.output)
    frame = zstandard.ZstdCompressor(COMPRESSION_LEVEL, write_checksum=True).compress(code)
    digest = hashlib.sha256(code).hexdigest()
    artifact = Artifact(frame, len(code), digest, finished.cpu_seconds, finished.peak_bytes, resources)
    return Compiled(artifact, headers, finished.output)


def with_real_paths(output: str, recipe: Recipe) -> str:
    """A compiler's messages, naming the user's files in place of the links to them."""
    return ROOT_LINK.sub(lambda link: f"{recipe.roots[int(link[1])]}/", output)


def _argv(recipe: Recipe) -> list[str]:
    includes = [f"-Ikm_root{number}" for number in range(1, len(recipe.roots))]
    # clang's driver ignores -MMD when it compiles for the device alone.
    for_device = ["-Xclang", "-dependency-file", "-Xclang", "object.d", "-Xclang", "-MT", "-Xclang", "object"]
    dependencies = for_device if recipe.compiler.kind == "amd" else ["-MMD", "-MF", "object.d"]
    files = [f"km_root0/{recipe.source.name}", "-o", "object"]
    return [*recipe.compiler.argv, *recipe.flags, *includes, *dependencies, *files]


def _included(rule: str, source_name: str) -> tuple[str, ...]:
    """The prerequisites of a make rule, without the source and without the links' names."""
    words = re.findall(r"(?:\\[ #]|\S)+", rule.partition(":")[2].replace("\\\n", " "))
    paths = (re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words)
    return tuple(sorted({ROOT_LINK.sub("", path, count=1) for path in paths} - {source_name}))
