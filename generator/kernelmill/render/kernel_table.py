"""One kernel's part of the binary dispatch table."""

import struct
from collections.abc import Sequence
from functools import cache, reduce
from itertools import chain
from operator import or_

from kernelmill.blueprint.model import Blueprint
from kernelmill.render.atoms import as_test
from kernelmill.render.blob import NONE, Blob, Span, pack_words
from kernelmill.render.neighbours import Grid, Point
from kernelmill.space.dispatch import Candidate, KernelTable, TunedPoint, log_size
from kernelmill.space.model import Instance

CANDIDATES_IN_A_FILTER = 64
ANY_VALUE = 0xFFFF
UNNEEDED_ATOM = bytes(struct.calcsize("=QQQHHIQ"))

Candidates = tuple[Candidate, ...]
Owners = tuple[int | None, ...]
"""For each candidate, the number of the winner that it belongs to, or None if it is an untuned one."""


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
        self._list, self._grid, self._written_grid = cache(self._add_list), cache(Grid), cache(self._add_grid)
        tuned = (chain(table.candidates[key], *_winners(points)) for key, points in table.tuned.items())
        masks = (reduce(or_, (one.mask for one in each), 0) for each in chain(set(table.candidates), tuned))
        self._atoms_in_a_filter = max(mask.bit_count() for mask in masks)

    def cells(self) -> int:
        cells: list[int] = []
        untuned_cell = cache(lambda untuned: self._cell((), untuned))
        for key, untuned in enumerate(self._table.candidates):
            measured = self._table.tuned.get(key)
            cells += self._cell(measured, untuned) if measured else untuned_cell(untuned)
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

    def _cell(self, measured: Sequence[TunedPoint], untuned: Candidates) -> tuple[int, ...]:
        """One list for all winners lets a call test the guards while it still looks for the nearest shape."""
        winners = _winners(measured)
        owners = (*(number for own, number in winners.items() for _ in own), *[None] * len(untuned))
        listed = self._list((*chain(*winners), *untuned), owners, max(1, len(winners)))
        if len(winners) <= 1:
            return *listed, NONE, NONE
        sizes, won_by = zip(*((point.sizes, winners[point.candidates]) for point in measured), strict=True)
        return *listed, *self._written_grid(sizes, won_by)

    def _add_grid(self, shapes: tuple[Point, ...], won_by: tuple[int, ...]) -> tuple[int, int]:
        return self._grid(tuple(tuple(map(log_size, sizes)) for sizes in shapes)).write(self._blob, won_by)

    def _add_list(self, candidates: Candidates, owners: Owners, winners: int) -> tuple[int, int]:
        """Returns the `table::CandidateList`."""
        cut = CANDIDATES_IN_A_FILTER
        first, more = candidates[:cut], candidates[cut:]
        rest = self._blob.words(self._list(more, owners[cut:], winners)) if more else NONE
        picks = self._blob.words([*(self._records[one.instance] for one in first), rest])
        return self._filter(tuple(one.mask for one in first), owners[:cut], winners), picks

    def _add_filter(self, masks: tuple[int, ...], owners: Owners, winners: int) -> int:
        """It has only these candidates' atoms, padded so that the loop over them is never mispredicted."""
        needed_by: dict[int, int] = {}
        for place, mask in enumerate(masks):
            for bit in _bits(mask):
                needed_by[bit] = needed_by.get(bit, 0) | 1 << place
        atoms = [self._atoms[bit] + struct.pack("=Q", needed_by[bit]) for bit in sorted(needed_by)]
        atoms += [UNNEEDED_ATOM] * (self._atoms_in_a_filter - len(atoms))
        open_to = [
            sum(1 << place for place, owner in enumerate(owners) if owner in (None, winner))
            for winner in range(winners)
        ]
        candidates = self._blob.add(struct.pack(f"={winners}Q", *open_to))
        return self._blob.words([candidates, *self._blob.span(atoms), len(masks)])

    def _add_guard(self, mask: int) -> Span:
        return self._blob.span([self._atoms[bit] + struct.pack("=Q", 0) for bit in _bits(mask)])


def _winners(measured: Sequence[TunedPoint]) -> dict[Candidates, int]:
    return {own: number for number, own in enumerate(dict.fromkeys(point.candidates for point in measured))}


def _bits(mask: int) -> list[int]:
    return [bit for bit in range(mask.bit_length()) if mask >> bit & 1]
