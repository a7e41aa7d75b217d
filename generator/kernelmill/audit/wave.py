"""Follows a wave's integer arithmetic, to learn each lane's addresses.

What matters is how the lanes' addresses differ. So a value that all lanes share is given a stand-in if it
cannot be worked out, while one that may differ between them becomes unknown.
"""

import operator
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelmill.audit.listing import Instruction, registers

Lanes = NDArray[Any]
"""A uint64 for each lane."""
LANES: Lanes = np.arange(64, dtype=np.uint64)
ARGUMENT_STAND_IN = 4096
"""For every word of the kernel's parameters: a length that fills the tiles, a stride that parts the rows."""
WORD = 0xFFFFFFFF
SDWA_FIELDS = {"DWORD": (0, 32), "WORD_0": (0, 16), "WORD_1": (16, 16)} | {
    f"BYTE_{byte}": (8 * byte, 8) for byte in range(4)
}
CARRYING = ("add_co", "addc_co", "sub_co", "subb_co", "subrev_co", "mad_u64", "mad_i64")
"""Their second operand is a result too."""


def _signed(value: Lanes) -> NDArray[np.int64]:
    return value.astype(np.int32).astype(np.int64)


def _ones(count: Lanes) -> Lanes:
    return (np.uint64(1) << (count & 31)) - np.uint64(1)


# By an instruction's name, without its prefix and its type.
OPERATIONS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(["mov", "movk", "accvgpr_read", "accvgpr_write", "accvgpr_mov"], lambda a: a),
    **dict.fromkeys(["add", "addk", "add_co"], operator.add),
    **dict.fromkeys(["sub", "sub_co"], operator.sub),
    **dict.fromkeys(["mul", "mulk", "mul_lo"], operator.mul),
    **dict.fromkeys(["mad", "mad_legacy", "mad_u64"], lambda a, b, c: a * b + c),
    **{name: getattr(operator, f"__{name}__") for name in ("and", "or", "xor")},
    **{f"lshl{shift}_add": lambda a, b, shift=shift: (a << shift) + b for shift in range(1, 5)},
    "readfirstlane": lambda a: np.full(64, a[0]),
    "addc_co": lambda a, b, _carry: a + b,  # only ever an address's high word
    "subrev": lambda a, b: b - a,
    "add3": lambda a, b, c: a + b + c,
    "mul_u32": lambda a, b: (a & 0xFFFFFF) * (b & 0xFFFFFF),
    "mul_i32": lambda a, b: _signed(a) * _signed(b),
    "mad_u32": lambda a, b, c: (a & 0xFFFFFF) * (b & 0xFFFFFF) + c,
    "mad_i32": lambda a, b, c: _signed(a) * _signed(b) + _signed(c),
    "mad_i64": lambda a, b, c: (_signed(a) * _signed(b)).astype(np.uint64) + c,
    "mul_hi": lambda a, b: a * b >> 32,
    "min": lambda a, b: np.minimum(_signed(a), _signed(b)),
    "max": lambda a, b: np.maximum(_signed(a), _signed(b)),
    "not": operator.invert,
    "andn2": lambda a, b: a & ~b,
    "or3": lambda a, b, c: a | b | c,
    "and_or": lambda a, b, c: a & b | c,
    "xad": lambda a, b, c: (a ^ b) + c,
    "bfi": lambda mask, a, b: mask & a | ~mask & b,
    "lshl": lambda a, shift: a << (shift & 63),
    "lshr": lambda a, shift: a >> (shift & 63),
    "ashr": lambda a, shift: _signed(a) >> _signed(shift & 31),
    "lshlrev": lambda shift, a: a << (shift & 63),
    "lshrrev": lambda shift, a: a >> (shift & 63),
    "ashrrev": lambda shift, a: _signed(a) >> _signed(shift & 31),
    "lshl_add": lambda a, shift, b: (a << (shift & 31)) + b,
    "add_lshl": lambda a, b, shift: (a + b) << (shift & 31),
    "lshl_or": lambda a, shift, b: a << (shift & 31) | b,
    "cndmask": lambda a, b, mask: np.where(mask >> LANES & 1, b, a),
    "mbcnt_lo_u32": lambda _mask, a: a + np.minimum(LANES, 32),
    "mbcnt_hi_u32": lambda _mask, a: a + np.maximum(LANES, 32) - 32,
}


def _compute(instruction: Instruction, sources: list[Lanes]) -> Any:
    """None for an instruction that is not followed."""
    if not (match := re.fullmatch(r"[sv]_(\w+)_([biu])\d+", instruction.name)):
        return None
    stem, kind = match.groups()
    if stem == "bitop3":
        a, b, c = (source[:, None] >> LANES[:32] & 1 for source in sources)
        table = np.uint64(instruction.number("bitop3"))
        return ((table >> (a << 2 | b << 1 | c) & 1) << LANES[:32]).sum(axis=1)
    if stem == "bfe":
        value, first, count = sources if len(sources) == 3 else (*sources, sources[1] >> 16)
        field = value >> (first & 31) & _ones(count)
        sign = (_ones(count) + 1 >> 1) * (kind == "i")
        return (field ^ sign) - sign
    if instruction.name.startswith("v_cmp_") and (compare := getattr(operator, stem[4:], None)):
        held = compare(*(map(_signed, sources) if kind == "i" else sources))
        return np.full(64, (held.astype(np.uint64) << LANES).sum())
    return OPERATIONS[stem](*sources) if stem in OPERATIONS else None


class Wave:
    """The first wave of a block."""

    def __init__(self) -> None:
        self._registers: dict[str, Lanes | None] = {"v0": LANES}

    def read(self, operand: str) -> Lanes | None:
        """Of a longer run of registers, the first two."""
        if not (names := registers(operand)[:2]):
            number = int(operand, 0) if re.fullmatch(r"-?\d+|0x\w+", operand) else 0
            return np.full(64, number % 2**64, np.uint64)
        value: Lanes = np.zeros(64, np.uint64)
        for name in reversed(names):
            if (word := self._registers.get(name, np.zeros(64, np.uint64))) is None:
                return None
            value = value << 32 | word
        return value

    def run(self, instruction: Instruction) -> None:
        name = instruction.name
        if not instruction.operands or re.search(r"^s_(cmp|bitcmp)|^ds_write|_store|_atomic|_lds_", name):
            return
        results = registers(instruction.operands[0])
        if name.startswith("s_load"):
            value = np.full(64, ARGUMENT_STAND_IN << 32 | ARGUMENT_STAND_IN, np.uint64)
        elif name.startswith(("s_", "v_")) and results and not instruction.matrix_shape:
            value = self._result(instruction)
        else:
            value = None
        mask = 0xFFFF if re.fullmatch(r"v_(?!cmp)\w+_[biu]16", name) else WORD
        for number, result in enumerate(results):
            self._registers[result] = None if value is None else value >> 32 * (number % 2) & mask

    def _result(self, instruction: Instruction) -> Any:
        name, operands = instruction.name, instruction.operands
        first = 0 if name.startswith(("s_addk", "s_mulk")) else 2 if name[2:].startswith(CARRYING) else 1
        read = [self._source(instruction, number, text) for number, text in enumerate(operands[first:])]
        sources = [source for source in read if source is not None]
        if len(sources) == len(read) and not name.endswith("_dpp"):
            if (value := _compute(instruction, sources)) is not None:
                return value.astype(np.uint64)
            if all((source == source[0]).all() for source in sources):
                return np.zeros(64, np.uint64)
        is_scalar = name.startswith(("s_", "v_readlane", "v_readfirstlane"))
        return np.zeros(64, np.uint64) if is_scalar else None

    def _source(self, instruction: Instruction, number: int, operand: str) -> Lanes | None:
        if (value := self.read(operand)) is None or "64" in instruction.name or len(registers(operand)) > 1:
            return value
        if instruction.name.startswith(("s_movk", "s_addk", "s_mulk")) and not registers(operand):
            return value.astype(np.int16).astype(np.uint64) & WORD
        default = "WORD_0" if instruction.name.endswith("16") else "DWORD"
        first, count = SDWA_FIELDS[instruction.modifiers.get(f"src{number}_sel", default)]
        return value >> first & (1 << count) - 1
