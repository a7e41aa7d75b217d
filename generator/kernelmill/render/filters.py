"""The guards of a kernel's instances, in the forms that `runtime/table.h` gives."""

import struct
from collections.abc import Iterable, Sequence
from functools import cache

from kernelmill.blueprint.model import LARGEST_FACT, Blueprint
from kernelmill.render.atoms import as_test
from kernelmill.render.blob import Blob, Span, pack_words
from kernelmill.render.table_layout import ATOM, FILTER
from kernelmill.render.trailing_zeros import COUNTS, domain_of, failing_counts
from kernelmill.space.model import Atom
from kernelmill.space.serving.keys import Ceilings

UNNEEDED_ATOM = bytes(ATOM.size)

Owners = tuple[range, ...]
"""For each candidate, the numbers of the winners that it is open to."""


class GuardWriter:
    """A mask has a bit for each of `atoms`."""

    def __init__(
        self, blob: Blob, blueprint: Blueprint, atoms: Sequence[Atom], lists: Iterable[tuple[int, Ceilings]]
    ) -> None:
        """`lists` has the mask of all the atoms of each list of candidates."""
        self._blob, self._atoms, self._facts = blob, atoms, blueprint.facts
        self._fact_of = [list(blueprint.facts).index(atom.fact) for atom in atoms]
        self._tests = [
            (*as_test(atom), fact, blob.text(str(atom)))
            for atom, fact in zip(atoms, self._fact_of, strict=True)
        ]
        # Most guards recur for many keys.
        self.guard, self.filter = cache(self._add_guard), cache(self._add_filter)
        self._tests_in_a_filter = max(
            sum(self._failing_counts(bit, ceilings) is None for bit in _bits(mask))
            for mask, ceilings in lists
        )

    def _failing_counts(self, bit: int, ceilings: Ceilings) -> tuple[int, ...] | None:
        atom = self._atoms[bit]
        largest = min((top for fact, top in ceilings if fact == atom.fact), default=LARGEST_FACT)
        return failing_counts(atom, domain_of(self._facts[atom.fact], largest))

    def _add_guard(self, mask: int) -> Span:
        return self._blob.span([ATOM.pack(*self._tests[bit], 0) for bit in _bits(mask)])

    def _add_filter(self, masks: tuple[int, ...], owners: Owners, winners: int, ceilings: Ceilings) -> int:
        """Its tests are padded, so that the loop over them is never mispredicted."""
        needed_by: dict[int, int] = {}
        for place, mask in enumerate(masks):
            for bit in _bits(mask):
                needed_by[bit] = needed_by.get(bit, 0) | 1 << place
        tests, failed = [], [[0] * COUNTS for _ in self._facts]
        for bit, places in sorted(needed_by.items()):
            if (counts := self._failing_counts(bit, ceilings)) is None:
                tests.append(ATOM.pack(*self._tests[bit], places))
            for count in counts or ():
                failed[self._fact_of[bit]][count] |= places
        tests += [UNNEEDED_ATOM] * (self._tests_in_a_filter - len(tests))
        open_to = [
            sum(1 << place for place, owner in enumerate(owners) if winner in owner)
            for winner in range(winners)
        ]
        head = FILTER.pack(self._sets(open_to), *self._blob.span(tests), len(masks))
        return self._blob.add(head + pack_words(*map(self._sets, failed)))

    def _sets(self, sets: Sequence[int]) -> int:
        return self._blob.add(struct.pack(f"={len(sets)}Q", *sets))


def _bits(mask: int) -> list[int]:
    return [bit for bit in range(mask.bit_length()) if mask >> bit & 1]
