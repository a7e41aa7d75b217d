"""The fewest sets that cover a universe. Sets are the bits of integers."""

from collections.abc import Sequence

MAX_BRANCHES = 2000


def _maximal(sets: Sequence[int], universe: int) -> dict[int, int]:
    """The sets that no other contains, by index. Of equal ones, the first stays."""
    first: dict[int, int] = {}
    for index, bits in enumerate(sets):
        first.setdefault(bits & universe, index)
    kept: dict[int, int] = {}
    for bits in sorted(first, key=int.bit_count, reverse=True):
        if bits and all(bits & other != bits for other in kept.values()):
            kept[first[bits]] = bits
    return kept


def _greedy(sets: dict[int, int], left: int) -> list[int]:
    chosen = []
    while left:
        chosen.append(max(sets, key=lambda index: (sets[index] & left).bit_count()))
        left &= ~sets[chosen[-1]]
    return chosen


def _scarce_element(sets: dict[int, int], left: int) -> int:
    """An element that is in few sets, to keep the search narrow."""
    once = twice = thrice = 0
    for bits in sets.values():
        once, twice, thrice = once | bits, twice | once & bits, thrice | twice & bits
    scarce = left & ~twice or left & ~thrice or left
    return scarce & -scarce


def smallest_cover(sets: Sequence[int], universe: int) -> tuple[list[int], bool]:
    """Indices of sets whose union holds the universe, and whether no fewer can do it.

    A greedy cover is improved by branch and bound. If the search runs out of branches, the best cover so
    far is the answer, and is not known to be the smallest.
    """
    useful = _maximal(sets, universe)
    best = _greedy(useful, universe)
    pending: list[tuple[list[int], int]] = [([], universe)]
    for _ in range(MAX_BRANCHES):
        if not pending:
            break
        chosen, left = pending.pop()
        if not left:
            best = min(best, chosen, key=len)
        elif len(chosen) + 1 < len(best):
            element = _scarce_element(useful, left)
            pending += [([*chosen, index], left & ~bits) for index, bits in useful.items() if bits & element]
    return best, not pending
