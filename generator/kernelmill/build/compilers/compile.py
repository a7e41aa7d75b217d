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
from kernelmill.build.compilers.code_object import Resources, host_function_resources, read_resources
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
    real_paths: bool = False
    """Whether the compiler sees where its files really are, which debug information has to name."""

    @property
    def roots(self) -> tuple[Path, ...]:
        """Where a quoted include is looked for, in order."""
        return (self.source.parent, *self.include_dirs)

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
        files = [str(self.source), "-o", f"{self.source.stem}.o"]
        if not self.confuses_nvcc:
            return f"{self.command_start()} {shlex.join(files)}"
        files[0] = self.source.name
        return f"cd {shlex.quote(str(self.source.parent))} && {self.command_start()} {shlex.join(files)}"

    def command_start(self) -> str:
        """All but the source and the output."""
        environment, includes = self.environment, [f"-I{folder}" for folder in self.include_dirs]
        if self.confuses_nvcc:
            folders = [*map(str, self.include_dirs), *filter(None, [environment.get("CPATH")])]
            environment, includes = environment | {"CPATH": os.pathsep.join(folders)}, []
        settings = ["env", *(f"{name}={value}" for name, value in environment.items())] if environment else []
        return shlex.join([*settings, *self.compiler.argv, *self.flags, *includes])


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
    """The files that the source included, as the compiler named them."""
    output: str
    worker_inputs: str | None = None
    """From a cluster: the digest of what the compile depended on there. `headers` then holds their names."""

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
        real = recipe.real_paths and not recipe.confuses_nvcc
        roots = [str(root) if real else f"km_root{n}" for n, root in enumerate(recipe.roots)]
        source = f"{roots[0]}/{recipe.source.name}"
        argv = _argv(recipe, source, roots[1:])
        finished = run_process(argv, folder, recipe.environment, timeout, cancelled)
        if finished.fault:
            return Failed(finished.fault, finished.output, finished.peak_bytes)
        try:
            code = (folder / "object").read_bytes()
            headers = _included(os.fsdecode((folder / "object.d").read_bytes()), source)
            resources = (
                read_resources(code, recipe.target) if recipe.target else host_function_resources(code)
            )
        except (FileNotFoundError, ELFError, ValueError) as error:
            return Failed(f"gave no usable object: {error}", finished.output)
    frame = zstandard.ZstdCompressor(COMPRESSION_LEVEL, write_checksum=True).compress(code)
    digest = hashlib.sha256(code).hexdigest()
    artifact = Artifact(frame, len(code), digest, finished.cpu_seconds, finished.peak_bytes, resources)
    return Compiled(artifact, headers, finished.output)


def with_real_paths(output: str, recipe: Recipe) -> str:
    """A compiler's messages, naming the user's files in place of the links to them."""
    return ROOT_LINK.sub(lambda link: f"{recipe.roots[int(link[1])]}/", output)


def _argv(recipe: Recipe, source: str, include_dirs: list[str]) -> list[str]:
    listing = ["-MD", "-MF", "object.d"]
    if recipe.compiler.kind == "amd":  # clang's driver ignores those when it compiles for the device alone
        options = ["-dependency-file", "object.d", "-MT", "object", "-sys-header-deps"]
        listing = [word for option in options for word in ("-Xclang", option)]
    includes = [f"-I{folder}" for folder in include_dirs]
    return [*recipe.compiler.argv, *recipe.flags, *includes, *listing, source, "-o", "object"]


def _included(rule: str, source: str) -> tuple[str, ...]:
    """The prerequisites of a make rule, without the source."""
    words = re.findall(r"(?:\\[ #]|\S)+", rule.partition(":")[2].replace("\\\n", " "))
    paths = (re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in words)
    return tuple(sorted({path.removeprefix("./") for path in paths} - {source}))
