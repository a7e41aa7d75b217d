"""One run of a compiler, the same on this machine and on a cluster's worker."""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import zstandard
from elftools.common.exceptions import ELFError

from kernelmill.build.compilers.code_object import Resources, host_function_resources, read_resources
from kernelmill.build.compilers.process import run_process
from kernelmill.build.compilers.recipe import Recipe

COMPRESSION_LEVEL = 9
ROOT_LINK = re.compile(r"\bkm_root(\d+)/")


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
        source = f"{roots[0]}/{recipe.file_name}"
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
