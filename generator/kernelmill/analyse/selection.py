"""Which N columns of a cost matrix make the sum of each row's cheapest entry least.

Rows are contests and columns instances. An entry is infinite where the instance was not timed.
"""

import math
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from kernelmill.space.serving.set_cover import smallest_cover

MAX_EXACT_STEPS = 20_000
"""Up to this many sets, or of all sets but their last member, are tried one by one."""

Costs = NDArray[np.float64]


def fewest_columns(costs: Costs) -> list[int]:
    """Columns that leave no row infinite."""
    sets = [sum(1 << int(row) for row in np.flatnonzero(np.isfinite(column))) for column in costs.T]
    return smallest_cover(sets, (1 << len(costs)) - 1)[0]


def best_columns(costs: Costs, count: int, cover: list[int]) -> tuple[list[int], bool]:
    """At most `count` columns, and whether no others cost less. Earlier columns win ties."""
    finite = np.isfinite(costs)
    costs = np.where(finite, costs, 2 * costs[finite].sum() + 1)
    chosen = _without_idle(costs, _improved(costs, _grown(costs, cover, count)))
    if _total(costs, chosen) <= costs.min(axis=1).sum():
        return chosen, True
    if math.comb(costs.shape[1], count - 1) > MAX_EXACT_STEPS:
        return chosen, False
    sets = (_completed(costs, list(most)) for most in combinations(range(costs.shape[1]), count - 1))
    return _without_idle(costs, min(sets, key=lambda columns: _total(costs, columns))), True


def _total(costs: Costs, columns: list[int]) -> float:
    return float(costs[:, columns].min(axis=1, initial=np.inf).sum())


def _completed(costs: Costs, columns: list[int]) -> list[int]:
    """With the one more column that helps most."""
    present = costs[:, columns].min(axis=1, initial=np.inf, keepdims=True)
    return [*columns, int(np.minimum(costs, present).sum(axis=0).argmin())]


def _grown(costs: Costs, columns: list[int], count: int) -> list[int]:
    while len(columns) < count and _total(costs, more := _completed(costs, columns)) < _total(costs, columns):
        columns = more
    return columns


def _improved(costs: Costs, columns: list[int]) -> list[int]:
    """Swaps one column for another for as long as that helps."""
    while True:
        swaps = (_completed(costs, [c for c in columns if c != out]) for out in columns)
        best = min(swaps, key=lambda swapped: _total(costs, swapped))
        if _total(costs, best) >= _total(costs, columns):
            return columns
        columns = best


def _without_idle(costs: Costs, columns: list[int]) -> list[int]:
    kept = sorted(set(columns))
    for column in reversed(kept.copy()):
        if _total(costs, fewer := [c for c in kept if c != column]) <= _total(costs, kept):
            kept = fewer
    return kept
