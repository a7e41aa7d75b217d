"""Links the library and stages every file of the output folder."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

from kernelmill.build.compilers.compile import Artifact
from kernelmill.build.compilers.process import run_process
from kernelmill.build.compilers.toolchain import Compiler
from kernelmill.build.output.manifest import Artifacts, manifest_csv
from kernelmill.build.output.parts import link_parts
from kernelmill.errors import KernelmillError
from kernelmill.render.host import library_file, link_flags
from kernelmill.render.package import package_files
from kernelmill.render.packs import CodeObject
from kernelmill.render.tables import write_tables
from kernelmill.space.model import Space
from kernelmill.space.snapshot import snapshot_files

LINK_TIMEOUT_SECONDS = 3600


def stage_output(
    space: Space,
    code: Artifacts,
    host: Sequence[Artifact],
    linker: Compiler,
    part_linkers: Mapping[str, Compiler],
    work: Path,
    stage: Path,
) -> tuple[Path, float]:
    """Link in `work`, and fill `stage`. Returns the staged library and the linker's CPU seconds."""
    work.mkdir()
    (stage / "lib").mkdir(parents=True, exist_ok=True)
    parts = link_parts(space, code, part_linkers, work, stage / "lib")
    device_code = {key: _code_object(artifact) for key, artifact in code.items() if artifact.resources}
    tables = write_tables(space, device_code | parts.code, work)
    name = library_file(space.config)
    inputs = [tables.assembly.name, _write_objects(host, work)]
    argv = [*linker.argv, "-shared", *inputs, *link_flags(space.config), "-o", name]
    finished = run_process(argv, work, linker.environment, LINK_TIMEOUT_SECONDS)
    if finished.fault:
        raise KernelmillError(f"{name}: the linker {finished.fault}\n{shlex.join(argv)}\n{finished.output}")
    files = {**tables.packs, **package_files(space), **snapshot_files(space)}
    for path, content in {**files, "manifest.csv": manifest_csv(space, code)}.items():
        (stage / path).parent.mkdir(parents=True, exist_ok=True)
        (stage / path).write_bytes(content)
    return (work / name).rename(stage / "lib" / name), finished.cpu_seconds + parts.cpu_seconds


def _write_objects(objects: Sequence[Artifact], work: Path) -> str:
    """Returns a response file's argument, so that the command does not grow with the objects' number."""
    names = [f"{number}.o" for number in range(len(objects))]
    for name, artifact in zip(names, objects, strict=True):
        (work / name).write_bytes(artifact.content())
    (work / "objects").write_text("\n".join(names))
    return "@objects"


def _code_object(artifact: Artifact) -> CodeObject:
    used = artifact.resources
    assert used is not None
    return CodeObject(artifact.frame, artifact.size, used.threads, used.shared_bytes, used.params_bytes)
