"""Links host-function instances into parts: shared objects beside the library, opened on first use.

A part holds instances of one kernel and target. So the library loads without any vendor's runtime, two
targets' symbols never meet, and no link comes near the 2 GB that x86-64 code can reach.
"""

import io
import struct
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import zstandard
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from kernelmill.build.compilers.compile import Artifact
from kernelmill.build.compilers.flags import part_flags
from kernelmill.build.output.ledger import content_hash
from kernelmill.build.output.linker import Linker
from kernelmill.build.output.manifest import Artifacts
from kernelmill.build.units import Toolchain
from kernelmill.render.packs import CodeObject
from kernelmill.space.model import Space

MAX_BYTES = 2**30  # half the reach, which leaves room for what the linker and static libraries add
MAX_INSTANCES = 1000  # hipcc and nvcc pass their inputs on through a shell, as one argument
_FLAGS_AND_SIZE = struct.Struct("<8xQ16xQ24x")  # of a 64-bit section header


def link_parts(
    space: Space, code: Artifacts, toolchain: Toolchain, linker: Linker, lib: Path
) -> dict[tuple[str, str], CodeObject]:
    """Puts the parts into `lib`. Returns what the pack holds for each of their instances: the part's name."""
    located: dict[tuple[str, str], CodeObject] = {}
    for (_, target), operator in space.operators.items():
        for kernel in operator.kernels.values():
            if not (function := kernel.kernel.host_function):
                continue
            flags = (*part_flags(operator.target), *function.link_flags)
            if toolchain.debug and operator.target.emulated:
                flags += ("-Wl,-z,undefs",)  # the sanitizer's functions come from the process
            for objects in _split({one.name: code[target, one.name] for one in kernel.instances}):
                linked = linker.work / f"lib{space.config.name}.{operator.target.file_name}.so"
                inputs = _write_objects(objects.values(), linker.work)
                linker.link(toolchain.host_functions[target], [*inputs, *flags], linked)
                # With its content in its name, a new part never replaces one that the previous library needs.
                part = linked.rename(lib / f"{linked.stem}.{content_hash(linked)[:12]}.so")
                located |= dict.fromkeys(
                    ((target, instance) for instance in objects), _pointing_to(part.name)
                )
    return located


def _split(objects: Mapping[str, Artifact]) -> Iterator[dict[str, Artifact]]:
    part: dict[str, Artifact] = {}
    total = 0
    for name, artifact in objects.items():
        size = _loaded_bytes(artifact.content())
        if part and (total + size > MAX_BYTES or len(part) == MAX_INSTANCES):
            yield part
            part, total = {}, 0
        part[name] = artifact
        total += size
    if part:
        yield part


def _loaded_bytes(content: bytes) -> int:
    """The headers are unpacked directly: templates make thousands of sections, too many to parse each."""
    elf = ELFFile(io.BytesIO(content))
    headers = content[elf["e_shoff"] :][: elf.num_sections() * _FLAGS_AND_SIZE.size]
    return sum(size for flags, size in _FLAGS_AND_SIZE.iter_unpack(headers) if flags & SH_FLAGS.SHF_ALLOC)


def _write_objects(objects: Iterable[Artifact], work: Path) -> list[str]:
    named = {f"instance{number}.o": artifact for number, artifact in enumerate(objects)}
    for name, artifact in named.items():
        (work / name).write_bytes(artifact.content())
    return list(named)


def _pointing_to(part: str) -> CodeObject:
    """The runtime tells a host function from device code by its thread count of 0."""
    text = part.encode() + b"\0"
    frame = zstandard.ZstdCompressor(write_checksum=True).compress(text)
    return CodeObject(frame, len(text), threads=0, shared_bytes=0, params_bytes=0)
