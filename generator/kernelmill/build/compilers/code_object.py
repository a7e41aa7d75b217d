"""Reads an instance's launch geometry and resources from its ELF file."""

import io
import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import NoteSection, Section, SymbolTableSection

from kernelmill.blueprint.model import Target

GEOMETRY_SYMBOL = "km_geometry"
EIATTR_FRAME_SIZE, EIATTR_REGCOUNT = 0x11, 0x2F
EIFMT_SIZED = 4
NVIDIA_RESERVED_SHARED_BYTES = 1024
NVIDIA_BLOCKS_PER_CU = 32
# The start of an ELF header, up to the machine: EM_AMDGPU or EM_CUDA.
GPU_ELF_START = re.compile(rb"\x7fELF\x02\x01\x01.{11}[\xe0\xbe]\x00", re.DOTALL)

SectionType = TypeVar("SectionType", bound=Section)


@dataclass(frozen=True)
class Resources:
    threads: int
    """0 for a host function, whose launches are its own affair."""
    shared_bytes: int
    """The dynamic shared memory to launch with."""
    params_bytes: int
    lds_bytes: int
    """Static and dynamic shared memory together."""
    registers: int | None = None
    spill_bytes: int | None = None
    """Scratch memory of one thread: spilled registers, and arrays that did not stay in registers."""


def read_resources(code: bytes, target: Target) -> Resources:
    """Raises ValueError when `code` is not an instance."""
    elf = ELFFile(io.BytesIO(code))
    threads, shared_bytes, params_bytes = _geometry(elf)
    if target.emulated:
        return Resources(threads, shared_bytes, params_bytes, shared_bytes)
    if len(usages := _usages(elf)) != 1:
        raise ValueError(f"it has {len(usages)} entry points, and an instance has one")
    static_bytes, registers, spill_bytes = usages[0]
    return Resources(threads, shared_bytes, params_bytes, static_bytes + shared_bytes, registers, spill_bytes)


def is_instance(path: Path) -> bool:
    """Whether the file is an instance's code object, of any target."""
    with path.open("rb") as file:
        try:
            return bool(GPU_ELF_START.match(file.read(64)) or _geometry(ELFFile(file)))
        except (ELFError, ValueError):
            return False


def embedded_code_objects(host_object: bytes) -> Iterator[bytes]:
    """The GPU code that hipcc or nvcc has put into a host object."""
    for start in GPU_ELF_START.finditer(host_object):
        rest = host_object[start.start() :]
        header = ELFFile(io.BytesIO(rest)).header
        tables = (
            header.e_shoff + header.e_shnum * header.e_shentsize,
            header.e_phoff + header.e_phnum * header.e_phentsize,
        )
        yield rest[: max(tables)]


def host_function_resources(host_object: bytes) -> Resources | None:
    """The most that any of its kernels uses. None if it has no GPU code."""
    files = [ELFFile(io.BytesIO(code)) for code in embedded_code_objects(host_object)]
    usages = [usage for elf in files for usage in _usages(elf)]
    if not usages:
        return None
    static_bytes, registers, spill_bytes = map(max, zip(*usages, strict=True))
    return Resources(0, 0, 0, static_bytes, registers, spill_bytes)


def occupancy(resources: Resources, target: Target) -> int | None:
    """How many blocks one CU can hold at once, by its wave slots, registers and LDS."""
    if resources.registers is None or not resources.threads:
        return None
    waves = -(-resources.threads // target.wave_size)
    # Registers come in granules, from the file of one SIMD.
    if target.vendor == "amd" and target.wave_size == 32:
        simds, granule = 2, target.registers_per_cu // 4096  # RDNA: 24 with the large file, else 16
    else:
        simds, granule = 4, 8 if target.vendor == "nvidia" or target.features["unified_registers"] else 4
    wave_registers = -(-max(resources.registers, 1) // granule) * granule * target.wave_size
    resident_waves = min(target.waves_per_cu, simds * (target.registers_per_cu // simds // wave_registers))
    limits = [resident_waves // waves]
    if lds := resources.lds_bytes + target.lds_bytes_per_cu - target.lds_bytes:  # with the driver's share
        limits.append(target.lds_bytes_per_cu // lds)
    if target.vendor == "nvidia":
        limits.append(NVIDIA_BLOCKS_PER_CU)
    return min(limits)


def _section(elf: ELFFile, name: str, kind: type[SectionType]) -> SectionType:
    if not isinstance(section := elf.get_section_by_name(name), kind):
        raise ValueError(f"it has no section {name}")
    return section


def _geometry(elf: ELFFile) -> tuple[int, ...]:
    table = elf.get_section_by_name(".dynsym") or elf.get_section_by_name(".symtab")
    for symbol in table.iter_symbols() if isinstance(table, SymbolTableSection) else ():
        if symbol.name == GEOMETRY_SYMBOL:
            section = elf.get_section(symbol["st_shndx"])
            return struct.unpack_from("<3I", section.data(), symbol["st_value"] - section["sh_addr"])
    raise ValueError(f"it has no {GEOMETRY_SYMBOL}, which KM_INSTANCE defines")


def _usages(elf: ELFFile) -> list[tuple[int, int, int]]:
    """Static shared bytes, registers and spilled bytes: of each AMD kernel, or of a cubin as a whole."""
    return _amd_usages(elf) if elf["e_machine"] == "EM_AMDGPU" else _nvidia_usages(elf)


def _amd_usages(elf: ELFFile) -> list[tuple[int, int, int]]:
    import msgpack

    notes = _section(elf, ".note", NoteSection).iter_notes()
    metadata = [msgpack.unpackb(note["n_descdata"]) for note in notes if note["n_name"] == "AMDGPU"]
    return [
        (
            kernel[".group_segment_fixed_size"],
            kernel[".vgpr_count"],
            # A spill into the accumulator registers takes no scratch memory, but is a spill all the same.
            max(kernel[".private_segment_fixed_size"], 4 * kernel[".vgpr_spill_count"]),
        )
        for part in metadata
        for kernel in part["amdhsa.kernels"]
    ]


def _nvidia_usages(elf: ELFFile) -> list[tuple[int, int, int]]:
    info = elf.get_section_by_name(".nv.info")
    if EIATTR_REGCOUNT not in (attributes := _nvidia_attributes(info.data() if info else b"")):
        return []
    sizes = {s.name: s["sh_size"] for s in elf.iter_sections() if s.name.startswith(".nv.shared.")}
    # From sm_90 on, a kernel's shared section starts with the bytes that the driver reserves.
    reserved = NVIDIA_RESERVED_SHARED_BYTES if ".nv.shared.reserved.0" in sizes else 0
    static_bytes = max(0, max(sizes.values(), default=0) - reserved)
    return [(static_bytes, attributes[EIATTR_REGCOUNT], attributes.get(EIATTR_FRAME_SIZE, 0))]


def _nvidia_attributes(info: bytes) -> dict[int, int]:
    """The largest value, over the cubin's functions, of each attribute of the form (function, value)."""
    largest: dict[int, int] = {}
    position = 0
    while position < len(info):
        form, attribute, size = struct.unpack_from("<BBH", info, position)
        position += 4
        if form == EIFMT_SIZED:
            if size == 8:
                _, value = struct.unpack_from("<2I", info, position)
                largest[attribute] = max(value, largest.get(attribute, 0))
            position += size
    return largest
