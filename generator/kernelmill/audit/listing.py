"""Reads clang's AMD assembly into blocks of instructions."""

import re
from dataclasses import dataclass, field
from functools import cached_property

LABEL = re.compile(r"(\.LBB\w+):")
INSTRUCTION = re.compile(r"\s+([a-z]\w*?)(?:_e32|_e64|_sdwa)?(?:\s+(.*))?")
REGISTERS = re.compile(r"([sva])(?:(\d+)|\[(\d+):(\d+)\])")
MODIFIER = re.compile(r"\s(\w+):(\[.*?\]|\S+)")
MATRIX_SHAPE = re.compile(r"v_(?:mfma|wmma)_\w+?_(\d+)x(\d+)x(\d+)")
WIDTH = re.compile(r"_(?:(dword)(?:x(\d))?|[biuf](\d+)|[us]?(short)|[us]?(byte))(?:_|$)")
GLOBAL_MEMORY = ("global_", "buffer_", "flat_")


def registers(operand: str) -> list[str]:
    """`v[2:3]` gives v2 and v3. Anything that is no register gives none."""
    if operand in ("vcc", "exec"):
        return [f"{operand}_lo", f"{operand}_hi"]
    if match := REGISTERS.fullmatch(operand):
        first, last = int(match[2] or match[3]), int(match[2] or match[4])
        return [f"{match[1]}{number}" for number in range(first, last + 1)]
    return [operand] if operand in ("vcc_lo", "vcc_hi", "m0") else []


@dataclass(frozen=True)
class Instruction:
    name: str
    """Without the suffix of its encoding."""
    operands: tuple[str, ...]
    modifiers: dict[str, str]

    def number(self, modifier: str) -> int:
        return int(self.modifiers.get(modifier, "0"), 0)

    @cached_property
    def matrix_shape(self) -> tuple[int, ...]:
        """m, n and k, or nothing if this is no matrix instruction."""
        match = MATRIX_SHAPE.match(self.name)
        return tuple(map(int, match.groups())) if match else ()

    def flops(self, wave_size: int) -> int:
        if not self.matrix_shape:
            return 0
        return 2 * len(registers(self.operands[0])) * wave_size * self.matrix_shape[2]

    @property
    def access_bytes(self) -> int:
        """What one lane moves at one address."""
        if not (match := WIDTH.search(self.name)):
            return 0
        dword, dwords, bits, short, _ = match.groups()
        return 4 * int(dwords or 1) if dword else int(bits) // 8 if bits else 2 if short else 1

    @property
    def is_global_load(self) -> bool:
        return self.name.startswith(GLOBAL_MEMORY) and "_load_" in self.name

    @property
    def is_global_atomic(self) -> bool:
        return self.name.startswith(GLOBAL_MEMORY) and "_atomic_" in self.name

    @property
    def moves_tiles(self) -> bool:
        return self.is_global_load or self.is_global_atomic or self.name.startswith(("ds_write", "ds_store"))

    @property
    def is_lds_read(self) -> bool:
        return self.name.startswith(("ds_read", "ds_load"))

    @property
    def lds_offsets(self) -> tuple[int, ...]:
        """In bytes, from the address operand: one for each LDS access that this makes."""
        if not self.is_lds_read and not self.name.startswith(("ds_write", "ds_store")):
            return ()
        if not re.match(r"ds_(read|write|load_|store_)2", self.name):
            return (self.number("offset"),)
        step = self.access_bytes * (64 if "st64" in self.name or "stride64" in self.name else 1)
        return self.number("offset0") * step, self.number("offset1") * step


@dataclass(eq=False)
class Block:
    """Instructions that run together. Only the last may branch."""

    instructions: list[Instruction] = field(default_factory=list)
    next: "Block | None" = None
    """Where it goes if it does not branch."""
    target: "Block | None" = None

    @property
    def successors(self) -> list["Block"]:
        return [block for block in (self.next, self.target) if block]


def _instruction(name: str, rest: str) -> Instruction:
    operands = (part.split()[0] for part in MODIFIER.sub("", f" {rest}").split(",") if part.strip())
    return Instruction(name, tuple(operands), dict(MODIFIER.findall(f" {rest}")))


def read_blocks(assembly: str) -> Block:
    """The first block of the listing's one kernel."""
    entry = block = Block()
    labelled: dict[str, Block] = {}
    for line in assembly.partition(".amdhsa_kernel")[0].splitlines():
        line = line.partition(";")[0].rstrip()
        if label := LABEL.match(line):
            block.next = labelled.setdefault(label[1], Block())
            block = block.next
        elif match := INSTRUCTION.fullmatch(line):
            instruction = _instruction(match[1], match[2] or "")
            block.instructions.append(instruction)
            if instruction.name.startswith(("s_branch", "s_cbranch")):
                block.target = labelled.setdefault(instruction.operands[0], Block())
            if block.target or instruction.name == "s_endpgm":
                following = Block()
                block.next = following if instruction.name.startswith("s_cbranch") else None
                block = following
    return entry
