"""A compile on a cluster's worker, and the archive of headers that travels with it."""

import dataclasses
import io
import os
import tempfile
import zipfile
from functools import cache
from pathlib import Path

from kernelmill.blueprint.model import Target
from kernelmill.build.compilers.compile import Compiled, Failed, run_compiler
from kernelmill.build.compilers.probe import Probe
from kernelmill.build.compilers.recipe import Recipe
from kernelmill.build.compilers.toolchain import Compiler, MissingCompilerError, find_compiler
from kernelmill.build.reuse.digests import Digests
from kernelmill.build.reuse.headers import HeaderFinder

HEADER_SUFFIXES = {".h", ".hh", ".hpp", ".hxx", ".cuh", ".inl", ".inc", ".ipp", ".def"}


def pack_headers(folders: tuple[Path, ...]) -> bytes:
    """An archive with the headers of each folder under its number."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for number, folder in enumerate(folders):
            for parent, _, names in os.walk(folder, followlinks=True):
                for path in (Path(parent, name) for name in sorted(names)):
                    if path.suffix in HEADER_SUFFIXES and path.is_file():
                        archive.write(path, f"{number}/{path.relative_to(folder)}")
    return content.getvalue()


def compiler_difference(target: Target | None, wanted: Compiler) -> str | None:
    """How this worker's compiler differs from the build's, worded to follow "the worker"."""
    try:
        own = _own_compiler(target)
    except MissingCompilerError as error:
        return f"has {error}"
    if own.identity == wanted.identity:
        return None
    version = f"another build of {own.version}" if own.version == wanted.version else own.version
    return f"has {version} ({own.argv[0]}), and the build has {wanted.version} ({wanted.argv[0]})"


def compile_on_worker(recipe: Recipe, source: bytes, headers: bytes, timeout: float) -> Compiled | Failed:
    # Checked again, for a worker that joined after the build began.
    if difference := compiler_difference(recipe.target, recipe.compiler):
        return Failed(f"differs: the worker {difference}", "")
    unpacked = _unpack(headers)  # held, in case another thread's copy took its place in the cache
    with tempfile.TemporaryDirectory(prefix="kernelmill-") as name:
        Path(name, recipe.file_name).write_bytes(source)
        include_dirs = tuple(Path(unpacked.name, str(number)) for number in range(len(recipe.include_dirs)))
        compiler = _own_compiler(recipe.target)
        here = recipe._replace(compiler=compiler, folder=Path(name), include_dirs=include_dirs)
        outcome = run_compiler(here, Path(name), timeout)
        if isinstance(outcome, Failed):
            return outcome
        digests = Digests()
        digests.probes = _probes
        names = HeaderFinder(digests).headers(here, outcome.headers).names
        return dataclasses.replace(outcome, headers=names, worker_inputs=digests.of_inputs(here, names))


_own_compiler = cache(find_compiler)
_probes: dict[tuple[Compiler, tuple[str, ...]], Probe] = {}


@cache
def _unpack(headers: bytes) -> tempfile.TemporaryDirectory[str]:
    """The folder lives as long as the cache holds it, which is until the worker ends."""
    folder = tempfile.TemporaryDirectory(prefix="kernelmill-")
    zipfile.ZipFile(io.BytesIO(headers)).extractall(folder.name)
    return folder
