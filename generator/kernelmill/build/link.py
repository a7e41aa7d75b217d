"""Links the library and stages every file of the output folder."""

import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from kernelmill.build.compile import Artifact
from kernelmill.build.manifest import Artifacts, manifest_csv
from kernelmill.build.process import run_process
from kernelmill.build.toolchain import Compiler
from kernelmill.errors import KernelmillError
from kernelmill.render import CodeObject, library_file, link_flags, write_package, write_tables
from kernelmill.space.model import Space
from kernelmill.space.snapshot import snapshot_files

LINK_TIMEOUT_SECONDS = 3600


def stage_package(space: Space, artifacts: Artifacts, stage: Path) -> None:
    """Everything but the library and its packs."""
    write_package(space, stage)
    for name, content in {**snapshot_files(space), "manifest.csv": manifest_csv(space, artifacts)}.items():
        (stage / name).parent.mkdir(parents=True, exist_ok=True)
        (stage / name).write_bytes(content)


def stage_library(
    space: Space, artifacts: Artifacts, host: Sequence[Artifact], linker: Compiler, work: Path, stage: Path
) -> tuple[Path, float]:
    """Link in the folder `work`. Returns the staged library and the linker's CPU seconds.

    Code objects enter as packs, and host objects through a response file, so the command has a fixed length.
    """
    work.mkdir()
    code = {(t.name, i.name): _code_object(artifacts[t.name, i.name], work) for t, i in space.builds()}
    tables = write_tables(space, code, work)
    objects = [f"{number}.o" for number in range(len(host))]
    for name, artifact in zip(objects, host, strict=True):
        (work / name).write_bytes(artifact.content())
    (work / "objects").write_text("\n".join(objects))
    name = library_file(space)
    argv = [*linker.argv, "-shared", tables.assembly.name, "@objects", *link_flags(space, work), "-o", name]
    finished = run_process(argv, work, linker.environment, LINK_TIMEOUT_SECONDS)
    if finished.fault:
        raise KernelmillError(f"{name}: the linker {finished.fault}\n{shlex.join(argv)}\n{finished.output}")
    (stage / "lib").mkdir(parents=True, exist_ok=True)
    for path in (work / name, *tables.packs):
        shutil.move(path, stage / "lib")
    return stage / "lib" / name, finished.cpu_seconds


def _code_object(artifact: Artifact, work: Path) -> CodeObject:
    used = artifact.resources
    assert used is not None
    path = work / artifact.sha256
    path.write_bytes(artifact.content())
    return CodeObject(path, used.threads, used.shared_bytes, used.params_bytes)
