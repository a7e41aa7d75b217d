"""Links the library and stages every file of the output folder."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kernelmill.blueprint.model import Target
from kernelmill.build.compilers.code_object import occupancy
from kernelmill.build.compilers.compile import Artifact
from kernelmill.build.compilers.debug import sanitizer_libraries
from kernelmill.build.output.commands import COMPILE_COMMANDS, compile_commands
from kernelmill.build.output.ledger import PLACES, foreign_files
from kernelmill.build.output.linker import Linker
from kernelmill.build.output.manifest import Artifacts, manifest_csv
from kernelmill.build.output.parts import link_parts
from kernelmill.build.request import MANIFEST, PRELOAD_LIST, SHARE_FOLDER
from kernelmill.build.reuse.digests import digest
from kernelmill.build.units import Toolchain, Unit
from kernelmill.render.package import library_names, link_flags, package_files
from kernelmill.render.packs import CodeObject
from kernelmill.render.tables import write_tables
from kernelmill.space.model import Space
from kernelmill.space.snapshot import snapshot_files

HOST_DIGEST = f"{SHARE_FOLDER}/host.sha256"
"""By this a profile tells that the host code has changed."""


def foreign_outputs(space: Space, out: Path) -> list[Path]:
    """The user's files that a build of `space` would replace. Packs and parts are named by their content."""
    libraries = {f"lib/{name}" for name in library_names(space.config)}
    names = {MANIFEST, COMPILE_COMMANDS, HOST_DIGEST, PRELOAD_LIST, *libraries, *package_files(space, out)}
    present = {str(path.relative_to(out)) for path in (out / SHARE_FOLDER).rglob("*.*")} - set(PLACES)
    if foreign_files(out, present):  # rare, and the snapshot is slow to make
        names |= snapshot_files(space).keys()
    return foreign_files(out, sorted(names))


def stage_output(
    space: Space,
    toolchain: Toolchain,
    code: Artifacts,
    host: Sequence[Artifact],
    instances: Sequence[Unit],
    linker: Linker,
    stage: Path,
) -> Path:
    """Fills `stage`, and returns the library in it."""
    linker.work.mkdir()
    (stage / "lib").mkdir(parents=True, exist_ok=True)
    in_parts = link_parts(space, code, toolchain, linker, stage / "lib")
    on_device = {(unit.target_name, unit.name) for unit in instances if not unit.is_host_function}
    targets = {target.name: target for target in space.targets}
    device_code = {
        key: _code_object(artifact, targets[key[0]]) for key, artifact in code.items() if key in on_device
    }
    tables = write_tables(space, device_code | in_parts, linker.work)
    names = library_names(space.config)
    library = stage / "lib" / names.file
    inputs = [tables.assembly.name, _write_objects(host, linker.work)]
    linker.link(toolchain.host, ["-shared", *inputs, *link_flags(space.config)], library)
    for name in set(names) - {names.file}:
        library.with_name(name).symlink_to(names.file)
    files = {
        **tables.packs,
        **package_files(space, stage),
        **snapshot_files(
            space, {key: each.resident_blocks for key, each in (device_code | in_parts).items()}
        ),
        MANIFEST: manifest_csv(space, code),
        COMPILE_COMMANDS: compile_commands(instances),
        HOST_DIGEST: digest(*sorted(artifact.sha256 for artifact in host)).encode(),
    }
    if toolchain.debug and any(target.emulated for target in space.targets):
        files[PRELOAD_LIST] = ":".join(sanitizer_libraries(toolchain.host)).encode()
    for path, content in files.items():
        (stage / path).parent.mkdir(parents=True, exist_ok=True)
        (stage / path).write_bytes(content)
    return library


def _write_objects(objects: Sequence[Artifact], work: Path) -> str:
    """Returns a response file's argument, so that the command does not grow with the objects' number."""
    names = [f"{number}.o" for number in range(len(objects))]
    for name, artifact in zip(names, objects, strict=True):
        (work / name).write_bytes(artifact.content())
    (work / "objects").write_text("\n".join(names))
    return "@objects"


def _code_object(artifact: Artifact, target: Target) -> CodeObject:
    used = artifact.resources
    assert used is not None
    # An emulator has no registers, so its blocks are limited by LDS and waves alone.
    resident = occupancy(replace(used, registers=used.registers or 1), target) or 1
    return CodeObject(
        artifact.frame, artifact.size, used.threads, used.shared_bytes, used.params_bytes, resident
    )
