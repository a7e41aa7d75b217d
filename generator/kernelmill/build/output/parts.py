"""Links host-function instances into parts: shared objects beside the library, opened on first use.

A part holds instances of one kernel and target. So the library loads without any vendor's runtime, two
targets' symbols never meet, and no link comes near the 2 GB that x86-64 code can reach.
"""

import io
import shlex
import struct
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import zstandard
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from kernelmill.build.compilers.compile import Artifact
from kernelmill.build.compilers.flags import part_flags
from kernelmill.build.compilers.process import run_process
from kernelmill.build.compilers.toolchain import Compiler
from kernelmill.build.output.manifest import Artifacts
from kernelmill.build.reuse.digests import digest
from kernelmill.errors import KernelmillError
from kernelmill.render.packs import CodeObject
from kernelmill.space.model import Space

MAX_BYTES = 2**30  # half the reach, which leaves room for what the linker and static libraries add
MAX_INSTANCES = 1000  # hipcc and nvcc pass their inputs on through a shell, as one argument
TIMEOUT_SECONDS = 3600
_FLAGS_AND_SIZE = struct.Struct("<8xQ16xQ24x")  # of a 64-bit section header


class Parts(NamedTuple):
    code: dict[tuple[str, str], CodeObject]
    """By target and instance name. What the pack holds for such an instance is its part's file name."""
    cpu_seconds: float


def link_parts(
    space: Space, code: Artifacts, linkers: Mapping[str, Compiler], work: Path, lib: Path
) -> Parts:
    """Links in `work`, and moves the parts to `lib`."""
    located: dict[tuple[str, str], CodeObject] = {}
    seconds = 0.0
    for (_, target), operator in space.operators.items():
        for kernel in operator.kernels.values():
            if not (function := kernel.kernel.host_function):
                continue
            flags = (*part_flags(operator.target), *function.link_flags)
            for objects in _split({one.name: code[target, one.name] for one in kernel.instances}):
                # With its content in its name, a new part never replaces one that the previous library needs.
                identity = digest(linkers[target].identity, *flags, *(one.sha256 for one in objects.values()))
                name = f"lib{space.config.name}.{target}.{identity[:12]}.so"
                seconds += _link(linkers[target], flags, list(objects.values()), work, lib / name)
                located |= dict.fromkeys(((target, instance) for instance in objects), _pointing_to(name))
    return Parts(located, seconds)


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


def _link(linker: Compiler, flags: Sequence[str], objects: list[Artifact], work: Path, part: Path) -> float:
    inputs = [f"instance{number}.o" for number in range(len(objects))]
    for name, artifact in zip(inputs, objects, strict=True):
        (work / name).write_bytes(artifact.content())
    argv = [*linker.argv, *inputs, *flags, "-o", part.name]
    finished = run_process(argv, work, linker.environment, TIMEOUT_SECONDS)
    if finished.fault:
        raise KernelmillError(
            f"{part.name}: the linker {finished.fault}\n{shlex.join(argv)}\n{finished.output}"
        )
    (work / part.name).rename(part)
    return finished.cpu_seconds


def _pointing_to(part: str) -> CodeObject:
    """No threads is how the runtime tells a host function from device code."""
    text = part.encode() + b"\0"
    frame = zstandard.ZstdCompressor(write_checksum=True).compress(text)
    return CodeObject(frame, len(text), threads=0, shared_bytes=0, params_bytes=0)
