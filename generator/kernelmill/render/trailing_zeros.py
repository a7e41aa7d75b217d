"""Atoms that a fact's count of trailing zero bits decides, so that one lookup tests all of them.

Most are of this kind: a multiple of a tile's size, an alignment, a flag, a head dim that fills its instance.
"""

from collections.abc import Sequence
from functools import cache

from kernelmill.blueprint.model import Fact
from kernelmill.space.model import Atom

COUNTS = 64
"""The last count is that of the value 0."""

Domain = range | tuple[int, ...]
"""A fact's possible values, ascending."""


def domain_of(fact: Fact, largest: int) -> Domain:
    if fact.values:
        return tuple(sorted(value for value in fact.values if value <= largest))
    return range(fact.min, min(fact.max, largest) + 1)


@cache
def failing_counts(atom: Atom, domain: Domain) -> tuple[int, ...] | None:
    """The counts at which the atom fails, or None if two values with one count can differ on it."""
    if atom.op == "%" and abs(atom.constant).bit_count() != 1:
        return None
    failing = []
    for count in range(COUNTS):
        values = _with_count(domain, count)
        telling = [*values[:1], *values[-1:], *[atom.constant] * (atom.constant in values)]
        outcomes = set(map(atom.holds, telling))
        if len(outcomes) > 1:
            return None
        if outcomes == {False}:
            failing.append(count)
    return tuple(failing)


def _with_count(domain: Domain, count: int) -> Sequence[int]:
    if count == COUNTS - 1:
        return [0] if 0 in domain else []
    bit, step = 1 << count, 2 << count
    if isinstance(domain, range):
        return range(domain.start + (bit - domain.start) % step, domain.stop, step)
    return [value for value in domain if value % step == bit]
