"""One kernel's part of the binary dispatch table."""

import struct
from collections.abc import Sequence

from kernelmill.blueprint.model import Blueprint
from kernelmill.render.atoms import as_test
from kernelmill.render.blob import NONE, Blob, Span, pack_words
from kernelmill.render.neighbours import Point, write_tree
from kernelmill.space.dispatch import Candidate, KernelTable, TunedPoint, log_size
from kernelmill.space.model import Instance

ATOMS_IN_A_MASK = 32
ANY_VALUE = 0xFFFF


class KernelWriter:
    def __init__(self, blob: Blob, blueprint: Blueprint, table: KernelTable, records: Sequence[int]) -> None:
        """`records` has the offset of each instance's record."""
        self._blob, self._blueprint, self._table, self._records = blob, blueprint, table, records
        facts = list(blueprint.facts)
        self._atoms = [
            struct.pack("=QQQHHI", *as_test(atom), facts.index(atom.fact), blob.text(str(atom)))
            for atom in table.atoms
        ]
        self._spans: dict[int, Span] = {}
        self._lists: dict[tuple[tuple[Candidate, ...], int], int] = {}
        self._trees: dict[tuple[Point, ...], int] = {}

    def write(self) -> bytes:
        """Returns the `table::Kernel`."""
        table, cells = self._table, []
        for key, candidates in enumerate(table.candidates):
            untuned = self._list(candidates, NONE)
            cells += [untuned, self._tuning(table.tuned[key], untuned) if table.tuned.get(key) else NONE]
        entries = [
            pack_words(record, self._digits(instance), *self._atom_span(mask))
            for record, instance, mask in zip(self._records, table.instances, table.masks, strict=True)
        ]
        return pack_words(self._blob.words(cells), *self._blob.span(entries))

    def _digits(self, instance: Instance) -> int:
        positions = instance.kernel.positions
        digits = [
            axis.values.index(instance[axis.name]) if axis.name in positions else ANY_VALUE
            for axis in self._blueprint.keyed
        ]
        return self._blob.add(struct.pack(f"={len(digits)}H", *digits))

    def _atom_span(self, mask: int) -> Span:
        if mask not in self._spans:
            self._spans[mask] = self._blob.span([self._atoms[bit] for bit in _bits(mask)])
        return self._spans[mask]

    def _tuning(self, measured: Sequence[TunedPoint], untuned: int) -> int:
        points = tuple(tuple(map(log_size, point.sizes)) for point in measured)
        if points not in self._trees:
            self._trees[points] = write_tree(self._blob, points)
        winners = self._blob.words([self._list(point.candidates, untuned) for point in measured])
        return self._blob.words([self._trees[points], winners])

    def _list(self, candidates: tuple[Candidate, ...], rest: int) -> int:
        """A list carries only its own candidates' atoms, so a call tests no more in a larger library."""
        if not candidates:
            return rest
        if (candidates, rest) not in self._lists:
            count, used = _first_that_fit(candidates)
            places = {bit: place for place, bit in enumerate(reversed(_bits(used)))}
            records = [
                pack_words(sum(1 << places[bit] for bit in _bits(mask)), self._records[instance])
                for instance, mask in candidates[:count]
            ]
            words = [*self._atom_span(used), *self._blob.span(records), self._list(candidates[count:], rest)]
            self._lists[candidates, rest] = self._blob.words(words)
        return self._lists[candidates, rest]


def _first_that_fit(candidates: Sequence[Candidate]) -> tuple[int, int]:
    """How many of the first candidates one mask has room for, and their atoms."""
    used = 0
    for count, (_, mask) in enumerate(candidates):
        if count and (used | mask).bit_count() > ATOMS_IN_A_MASK:
            return count, used
        used |= mask
    return len(candidates), used


def _bits(mask: int) -> list[int]:
    return [bit for bit in range(mask.bit_length()) if mask >> bit & 1]
