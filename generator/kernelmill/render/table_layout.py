"""The dispatch table's records, named as in runtime/table.h. A test has the compiler compare the two."""

import struct

_SPAN = "2I"


class Layout(struct.Struct):
    """`members` are struct format codes, in order. Nothing is padded, so that padding is spelt out."""

    def __init__(self, tail: str = "", **members: str) -> None:
        super().__init__("=" + "".join(members.values()) + tail)
        self.members = members

    def offsets(self) -> dict[str, int]:
        codes = list(self.members.values())
        return {name: struct.calcsize("=" + "".join(codes[:i])) for i, name in enumerate(self.members)}


INSTANCE = Layout(
    id="I", name_offset="I", threads="i", shared_bytes="I", params_bytes="I", resident_blocks="i"
)
ATOM = Layout(least="q", most="q", divisor="q", fact="I", text="I")
CANDIDATE = Layout(instance="I", numbers="I", formula="I", next="I", end="I")
TEST = Layout(atom=f"{ATOM.size}s", needed_by="Q")
CANDIDATES = Layout(list=_SPAN, tests="I")
_CANDIDATES = f"{CANDIDATES.size}s"
CORRECTION = Layout(guard=_SPAN, candidates=_CANDIDATES)
POINT = Layout(places="I", candidates=_CANDIDATES)
CELL = Layout(corrections=_SPAN, points=_SPAN, untuned=_CANDIDATES)
ENTRY = Layout(instance="I", digits="I", guard=_SPAN)
KERNEL = Layout(cells="I", entries=_SPAN)
OPERATOR = Layout(open_routes="I", kernels=_SPAN)
CODE = Layout("4x", offset="Q", stored_bytes="I", bytes="I", instance="I")
PACK_HEADER = Layout(magic="8s", version="Q", identity="16s")
TARGET = Layout(
    "4x",
    pack_header=f"{PACK_HEADER.size}s",
    pack_file="I",
    name="I",
    architecture="I",
    vendor="I",
    emulated="I",
    overlaps_launches="I",
    compute_units="i",
    wave_size="i",
    lds_bytes_per_cu="i",
    code=_SPAN,
)
