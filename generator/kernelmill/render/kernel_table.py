"""One kernel's part of the binary dispatch table."""

import struct
from collections.abc import Sequence
from functools import cache, partial

from kernelmill.blueprint.model import Blueprint
from kernelmill.render.atoms import as_test
from kernelmill.render.blob import NONE, Blob, Span, pack_words
from kernelmill.render.neighbours import write_tree
from kernelmill.space.dispatch import Candidate, KernelTable, TunedPoint, log_size
from kernelmill.space.model import Instance

CANDIDATES_IN_A_FILTER = 64
ANY_VALUE = 0xFFFF

List = tuple[int, int]
"""A `table::CandidateList`, or a `table::Cell`."""


class KernelWriter:
    def __init__(self, blob: Blob, blueprint: Blueprint, table: KernelTable, records: Sequence[int]) -> None:
        """`records` has the offset of each instance's record."""
        self._blob, self._blueprint, self._table, self._records = blob, blueprint, table, records
        facts = list(blueprint.facts)
        self._atoms = [
            struct.pack("=QQQHHI", *as_test(atom), facts.index(atom.fact), blob.text(str(atom)))
            for atom in table.atoms
        ]
        # Most guards, lists and measured shapes recur for many keys.
        self._guard, self._filter = cache(self._add_guard), cache(self._add_filter)
        self._list, self._tree = cache(self._add_list), cache(partial(write_tree, blob))

    def cells(self) -> int:
        cells: list[int] = []
        for key, untuned in enumerate(self._table.candidates):
            measured = self._table.tuned.get(key)
            cells += self._tuned_cell(measured, untuned) if measured else self._list(untuned, NONE)
        return self._blob.words(cells)

    def entries(self) -> Span:
        rows = zip(self._records, self._table.instances, self._table.masks, strict=True)
        return self._blob.span(
            [pack_words(record, self._digits(one), *self._guard(mask)) for record, one, mask in rows]
        )

    def _digits(self, instance: Instance) -> int:
        positions = instance.kernel.positions
        digits = [
            axis.values.index(instance.values[positions[axis.name]]) if axis.name in positions else ANY_VALUE
            for axis in self._blueprint.keyed
        ]
        return self._blob.add(struct.pack(f"={len(digits)}H", *digits))

    def _tuned_cell(self, measured: Sequence[TunedPoint], untuned: tuple[Candidate, ...]) -> List:
        """A winner nearly always serves, so the other candidates' guards wait in a list behind it."""
        root = self._tree(tuple(tuple(map(log_size, point.sizes)) for point in measured))
        rest = self._blob.words(self._list(untuned, NONE))
        lists, _ = self._blob.span([pack_words(*self._list(point.candidates, rest)) for point in measured])
        return NONE, self._blob.words([root, lists])

    def _add_list(self, candidates: tuple[Candidate, ...], rest: int) -> List:
        first, more = candidates[:CANDIDATES_IN_A_FILTER], candidates[CANDIDATES_IN_A_FILTER:]
        if more:
            rest = self._blob.words(self._list(more, rest))
        picks = self._blob.words([*(self._records[one.instance] for one in first), rest])
        return self._filter(tuple(one.mask for one in first)), picks

    def _add_filter(self, masks: tuple[int, ...]) -> int:
        """It has only these candidates' atoms, so a call tests no more in a larger library."""
        needed_by: dict[int, int] = {}
        for place, mask in enumerate(masks):
            for bit in _bits(mask):
                needed_by[bit] = needed_by.get(bit, 0) | 1 << place
        atoms = [self._atoms[bit] + struct.pack("=Q", needed_by[bit]) for bit in sorted(needed_by)]
        return self._blob.add(struct.pack("=QIII", 2 ** len(masks) - 1, *self._blob.span(atoms), len(masks)))

    def _add_guard(self, mask: int) -> Span:
        return self._blob.span([self._atoms[bit] + struct.pack("=Q", 0) for bit in _bits(mask)])


def _bits(mask: int) -> list[int]:
    return [bit for bit in range(mask.bit_length()) if mask >> bit & 1]
