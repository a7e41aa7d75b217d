"""What one wave issues in its hot loop, scaled to a unit of matrix work."""

import re
from dataclasses import dataclass

import numpy as np

from kernelmill.audit.banks import lds_cycles
from kernelmill.audit.hot_loop import HotLoop, find_hot_loop
from kernelmill.audit.listing import Instruction, read_blocks, registers
from kernelmill.audit.wave import Lanes, Wave
from kernelmill.blueprint.model import Target

UNIT_FLOPS = 524_288
"""Attention's two forward products for 32 queries and 32 keys at head dim 128."""
SIMDS_PER_CU = 4
CACHE_LINE_BYTES = 128
NOT_VALU = re.compile(r"v_(mfma|wmma|exp|log|rcp|rsq|sqrt|sin|cos|nop)")
NOT_SALU = re.compile(r"s_(c?branch|barrier|nop|wait|endpgm|delay_alu|clause)")


@dataclass(frozen=True)
class Counts:
    """docs/amd.md defines each. None is for what is not known."""

    cycles: float | None = None
    valu: float | None = None
    salu: float | None = None
    waits: float | None = None
    lds: float | None = None
    loads: float | None = None
    atomics: float | None = None
    atomic_lines: int | None = None
    conflicts: float | None = None


def _matrix_cycles(instruction: Instruction, target: Target) -> int:
    if not instruction.matrix_shape:
        return 0
    rows = instruction.matrix_shape[0]
    at_half_rate = (target.features["slow_products"] and rows > 4) or "f8f6f4" in instruction.name
    return max(rows, 8) * (2 if at_half_rate else 1)


def _atomic_address(wave: Wave, instruction: Instruction) -> Lanes | None:
    """Leaves out the part that the lanes share."""
    vectors = [operand for operand in instruction.operands if operand[0] in "va" and registers(operand)]
    return wave.read(vectors[-1] if instruction.name.startswith("buffer_") else vectors[-2])


def _follow_addresses(loop: HotLoop, target: Target) -> tuple[int | None, float | None]:
    """The most cache lines that one atomic touches, and LDS cycles over their least."""
    wave = Wave()
    for instruction in loop.approach:
        wave.run(instruction)
    lines: list[int | None] = []
    cycles: list[tuple[int, int] | None] = []
    for instruction in loop.trip:
        if instruction.is_global_atomic:
            address = _atomic_address(wave, instruction)
            lines.append(None if address is None else len(np.unique(address // CACHE_LINE_BYTES)))
        reads, size, offsets = instruction.is_lds_read, instruction.access_bytes, instruction.lds_offsets
        wide = target.features["wide_lds"] and reads and len(offsets) == 1
        for offset in offsets:
            address = wave.read(instruction.operands[1 if reads else 0])
            cycles.append(None if address is None else lds_cycles(address + offset, size, reads, wide))
        wave.run(instruction)
    known = [pair for pair in cycles if pair]
    conflicts = sum(taken for taken, _ in known) / sum(least for _, least in known) if known else None
    return None if None in lines else max(
        filter(None, lines), default=0
    ), None if None in cycles else conflicts


def count(assembly: str, target: Target) -> Counts:
    if not (loop := find_hot_loop(read_blocks(assembly))):
        return Counts()
    trip, lanes = loop.trip, target.wave_size
    units = sum(each.flops(lanes) for each in trip) / UNIT_FLOPS
    names = [each.name for each in trip]
    valu = sum(name.startswith("v_") and not NOT_VALU.match(name) for name in names) / units
    salu = sum(name.startswith("s_") and not NOT_SALU.match(name) for name in names) / units
    waits = sum(name.startswith("s_wait") for name in names) / units
    atomics = sum(max(each.access_bytes, 4) for each in trip if each.is_global_atomic) * lanes / units
    if target.matrix_unit != "mfma":  # the model of cycles and banks is CDNA's
        return Counts(valu=valu, salu=salu, waits=waits, atomics=atomics)
    cycles = sum(_matrix_cycles(each, target) for each in trip)
    # A load that goes straight to LDS writes it too.
    accesses = [(each, len(each.lds_offsets) + ("_lds_" in each.name)) for each in trip]
    lds = sum(each.access_bytes * times for each, times in accesses) * lanes * SIMDS_PER_CU / cycles
    loads = sum(each.access_bytes for each in trip if each.is_global_load) * lanes * SIMDS_PER_CU / cycles
    return Counts(cycles / units, valu, salu, waits, lds, loads, atomics, *_follow_addresses(loop, target))
