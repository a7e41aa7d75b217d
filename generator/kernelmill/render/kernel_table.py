"""One kernel's part of the binary dispatch table."""

import struct
from collections.abc import Sequence
from functools import cache

from kernelmill.blueprint.model import LARGEST_FACT
from kernelmill.render.blob import NONE, Blob, Span, pack_words
from kernelmill.render.table_layout import ATOM, CANDIDATE, CANDIDATES, CELL, CORRECTION, ENTRY, POINT, TEST
from kernelmill.space.model import Atom, Guard, Instance, OperatorSpace
from kernelmill.space.serving.candidates import Candidates, KernelTable, Point
from kernelmill.space.serving.costs import formula_of, formulas
from kernelmill.space.serving.dispatch import log_size

ANY_VALUE = 0xFFFF
WORD = 64  # candidates whose guards are tested together


class KernelWriter:
    def __init__(
        self,
        blob: Blob,
        space: OperatorSpace,
        table: KernelTable,
        records: Sequence[int],
        occupancy: Sequence[int],
    ) -> None:
        """`records` has the offset of each instance's record."""
        self._blob, self._space, self._table = blob, space, table
        self._records, self._occupancy = records, occupancy
        self._facts, self._formulas = list(space.blueprint.facts), list(formulas(space.blueprint).values())
        # Most of these recur for many keys.
        self._list, self._cost, self._guard = (
            cache(self._add_list),
            cache(self._add_cost),
            cache(self._add_guard),
        )
        self._tests = cache(self._add_tests)
        self._mask = cache(lambda mask: self._guard(table.guard_of(mask)))

    def cells(self) -> int:
        table, cell = self._table, cache(self._cell)
        cells = [
            cell(tuple(table.corrections.get(key, ())), tuple(table.points.get(key, ())), untuned)
            for key, untuned in enumerate(table.candidates)
        ]
        return self._blob.span(cells)[0]

    def _cell(
        self, corrections: Sequence[tuple[Guard, Candidates]], points: Sequence[Point], untuned: Candidates
    ) -> bytes:
        corrected = [CORRECTION.pack(*self._guard(guard), self._list(own)) for guard, own in corrections]
        measured = [self._point(point) for point in points]
        return CELL.pack(*self._blob.span(corrected), *self._blob.span(measured), self._list(untuned))

    def entries(self) -> Span:
        rows = zip(self._records, self._table.instances, self._table.masks, strict=True)
        return self._blob.span(
            [ENTRY.pack(record, self._digits(one), *self._mask(mask)) for record, one, mask in rows]
        )

    def _digits(self, instance: Instance) -> int:
        positions = instance.kernel.positions
        digits = [
            axis.values.index(instance.values[positions[axis.name]]) if axis.name in positions else ANY_VALUE
            for axis in self._space.blueprint.keyed
        ]
        return self._blob.add(struct.pack(f"={len(digits)}H", *digits))

    def _point(self, point: Point) -> bytes:
        return POINT.pack(
            self._blob.words([log_size(size) for size in point.sizes]), self._list(point.candidates)
        )

    def _add_list(self, candidates: Candidates) -> bytes:
        """A candidate that never meets a rival is given no cost, which saves working it out."""
        records, rivals_end = [], 0
        for place, one in enumerate(candidates):
            rivals_end = max(rivals_end, one.end if one.next < one.end else 0)
            cost = self._cost(one.instance, one.factors) if place < rivals_end else (NONE, 0)
            records.append(CANDIDATE.pack(self._records[one.instance], *cost, one.next, one.end))
        masks = tuple(one.mask for one in candidates)
        tests = [self._tests(masks[first : first + WORD]) for first in range(0, len(masks), WORD)]
        return CANDIDATES.pack(*self._blob.span(records), self._blob.span(tests)[0])

    def _add_tests(self, masks: tuple[int, ...]) -> bytes:
        needed_by: dict[Atom, int] = {}
        for place, mask in enumerate(masks):
            for atom in self._table.guard_of(mask):
                needed_by[atom] = needed_by.get(atom, 0) | 1 << place
        return pack_words(
            *self._blob.span([TEST.pack(self._atom(atom), bits) for atom, bits in needed_by.items()])
        )

    def _add_cost(self, index: int, factors: tuple[tuple[str, float], ...]) -> tuple[int, int]:
        instance = self._table.instances[index]
        formula = formula_of(self._space.blueprint, instance)
        assert formula is not None
        numbers = [*formula.numbers(instance, self._space.target, self._occupancy[index])]
        numbers += [dict(factors).get(part, 1.0) for part in formula.parts]
        return self._blob.add(struct.pack(f"={len(numbers)}d", *numbers)), self._formulas.index(formula)

    def _add_guard(self, guard: Guard) -> Span:
        return self._blob.span([self._atom(atom) for atom in guard])

    def _atom(self, atom: Atom) -> bytes:
        least = atom.constant if atom.op in (">=", "==") else -LARGEST_FACT
        most = atom.constant if atom.op in ("<=", "==") else LARGEST_FACT
        least, most = (least, most) if least <= most else (1, 0)  # a bound may lie past 64 bits
        divisor = atom.constant if atom.op == "%" else 1
        return ATOM.pack(least, most, divisor, self._facts.index(atom.fact), self._blob.text(str(atom)))
