"""One kernel's part of the binary dispatch table."""

import struct
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, reduce
from itertools import accumulate, chain
from operator import or_

from kernelmill.blueprint.model import Blueprint
from kernelmill.render.blob import NONE, Blob, Span
from kernelmill.render.filters import GuardWriter, Owners
from kernelmill.render.neighbours import Grid, Point
from kernelmill.render.table_layout import CELL, ENTRY
from kernelmill.space.model import Instance
from kernelmill.space.serving.dispatch import Candidate, KernelTable, TunedPoint, log_size
from kernelmill.space.serving.keys import Ceilings

CANDIDATES_IN_A_FILTER = 64
ANY_VALUE = 0xFFFF

Candidates = tuple[Candidate, ...]


class KernelWriter:
    def __init__(self, blob: Blob, blueprint: Blueprint, table: KernelTable, records: Sequence[int]) -> None:
        """`records` has the offset of each instance's record."""
        self._blob, self._blueprint, self._table, self._records = blob, blueprint, table, records
        # Most lists and measured shapes recur for many keys.
        self._list, self._grid, self._written_grid = cache(self._add_list), cache(Grid), cache(self._add_grid)
        lists = {
            (_atoms_of(chain(untuned, *_winners(table.tuned.get(key, ())))), table.ceilings[key])
            for key, untuned in enumerate(table.candidates)
        }
        self._guards = GuardWriter(blob, blueprint, table.atoms, lists)

    def cells(self) -> int:
        cells: list[bytes] = []
        untuned_cell = cache(lambda untuned, ceilings: self._cell((), untuned, ceilings))
        for key, untuned in enumerate(self._table.candidates):
            measured, ceilings = self._table.tuned.get(key), self._table.ceilings[key]
            cells.append(
                self._cell(measured, untuned, ceilings) if measured else untuned_cell(untuned, ceilings)
            )
        return self._blob.span(cells)[0]

    def entries(self) -> Span:
        rows = zip(self._records, self._table.instances, self._table.masks, strict=True)
        return self._blob.span(
            [ENTRY.pack(record, self._digits(one), *self._guards.guard(mask)) for record, one, mask in rows]
        )

    def _digits(self, instance: Instance) -> int:
        positions = instance.kernel.positions
        digits = [
            axis.values.index(instance.values[positions[axis.name]]) if axis.name in positions else ANY_VALUE
            for axis in self._blueprint.keyed
        ]
        return self._blob.add(struct.pack(f"={len(digits)}H", *digits))

    def _cell(self, measured: Sequence[TunedPoint], untuned: Candidates, ceilings: Ceilings) -> bytes:
        """All winners share one list, so the CPU can test the guards while it looks for the nearest shape."""
        winners = _winners(measured)
        listed = self._list(*_laid_out(list(winners), untuned), max(1, len(winners)), ceilings)
        if len(winners) <= 1:
            return CELL.pack(*listed, NONE, NONE)
        sizes, won_by = zip(*((point.sizes, winners[point.candidates]) for point in measured), strict=True)
        return CELL.pack(*listed, *self._written_grid(sizes, won_by))

    def _add_grid(self, shapes: tuple[Point, ...], won_by: tuple[int, ...]) -> tuple[int, int]:
        return self._grid(tuple(tuple(map(log_size, sizes)) for sizes in shapes)).write(self._blob, won_by)

    def _add_list(
        self, candidates: Candidates, owners: Owners, winners: int, ceilings: Ceilings
    ) -> tuple[int, int]:
        """Returns the `table::CandidateList`."""
        cut = CANDIDATES_IN_A_FILTER
        first, more = candidates[:cut], candidates[cut:]
        rest = self._blob.words(self._list(more, owners[cut:], winners, ceilings)) if more else NONE
        picks = self._blob.words([*(self._records[one.instance] for one in first), rest])
        return self._guards.filter(tuple(one.mask for one in first), owners[:cut], winners, ceilings), picks


def _winners(measured: Sequence[TunedPoint]) -> dict[Candidates, int]:
    """Numbers the winners, so that the first filter, which is the fast one, covers the most shapes."""
    shapes = Counter(point.candidates for point in measured)
    return {own: number for number, own in enumerate(sorted(shapes, key=lambda own: len(own) / shapes[own]))}


def _laid_out(winners: list[Candidates], untuned: Candidates) -> tuple[Candidates, Owners]:
    """A cell's list, and for each candidate the winners that may use it.

    The untuned candidates come last. In a list too long for one filter they are repeated inside the first,
    so that its winners can fall back on them without a second.
    """
    room = CANDIDATES_IN_A_FILTER - len(untuned)
    fitting = sum(end <= room for end in accumulate(map(len, winners)))
    parts = [(own, range(number, number + 1)) for number, own in enumerate(winners)]
    if 0 < fitting < len(winners):
        parts.insert(fitting, (untuned, range(fitting)))
    parts.append((untuned, range(max(1, len(winners)))))
    return tuple(one for own, _ in parts for one in own), tuple(owner for own, owner in parts for _ in own)


def _atoms_of(candidates: Iterable[Candidate]) -> int:
    return reduce(or_, (one.mask for one in candidates), 0)
