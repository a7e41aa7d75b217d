"""Fits the factors of a kernel's cost to measured times, and finds the shapes that it still misses."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kernelmill.analyse.timings import CONTEST
from kernelmill.space.serving.costs import total

LEAST_GAIN = 0.1  # beyond the noise and summed over the shapes, for which other choices join the rivals
# The weights of what the fit wants besides small errors, each against one row's.
NEAR_THE_BLUEPRINT = 0.02  # that the factors of all choices are alike from part to part
NEAR_EACH_OTHER = 0.04  # that a choice's factors are those of the others
# Only differences between a problem's rows change a pick, so an error that they share counts less.
SHARED_ERROR = 0.25
STEPS = 25

Choices = tuple[tuple[str, str], ...]


class Fitted(NamedTuple):
    facts: dict[str, list[int]]
    factors: dict[str, dict[str, float]]  # by the name of an instance that has the choices
    missed: set[tuple[int, ...]]  # points


def with_fit_columns(rows: pd.DataFrame) -> pd.DataFrame:
    """`fitted`: whether all rows of its kernel have a cost. `whole`: whether all its rivals were measured."""
    usable = rows["cost"].map(lambda parts: 0 < sum(time for _, time in parts) < math.inf)
    measured = rows["tunable"].groupby([rows[name] for name in CONTEST]).transform("sum")
    return rows.assign(
        fitted=usable.groupby(rows["kernel"]).transform("all"), whole=measured == rows["tunables"]
    )


def fit(rows: pd.DataFrame, picked: pd.DataFrame) -> Fitted:
    """For one kernel and set of traits: the contested rows, and of each contest the one that should run."""
    # Dispatch gives equal costs to the earlier.
    rivals = rows[rows["choices"].isin(_worth_competing(rows, picked))].sort_values(
        ["default", "instance"], kind="stable"
    )
    factors = _factors(rivals)
    names = {row.choices: row.instance for row in reversed(_records(rivals))}

    costs = [total(dict(row.cost), factors[row.choices]) for row in _records(rivals)]
    predicted = rivals.assign(predicted=costs).sort_values("predicted", kind="stable")
    cheapest = {problem: _records(own.head(2)) for problem, own in predicted.groupby("problem")}
    missed = {
        winner.point for winner in _records(picked) if not _is_hit(winner, cheapest.get(winner.problem, []))
    }
    facts = pd.DataFrame([dict(own) for own in rows["facts"].unique()]).dropna(axis="columns")
    bounds = {str(name): [int(facts[name].min()), int(facts[name].max())] for name in facts}
    return Fitted(bounds, {names[choices]: own for choices, own in factors.items()}, missed)


def _worth_competing(rows: pd.DataFrame, picked: pd.DataFrame) -> set[Choices]:
    """Those that compete without a table, and then, one by one, those that gain most on the rest."""
    listed = set(rows["choices"][rows["competes"]]) or set(picked["choices"])
    behind = np.log(rows["ratio"])
    while True:
        best = behind.where(rows["choices"].isin(listed)).groupby(rows["problem"]).transform("min")
        gains = (best - behind - rows["noise"]).clip(lower=0).groupby(rows["choices"]).sum()
        if gains.max() < LEAST_GAIN:
            return listed
        listed.add(gains.index[gains.argmax()])


def _records(rows: pd.DataFrame) -> list[Any]:
    return list(rows.itertuples())


def _is_hit(winner: Any, cheapest: list[Any]) -> bool:
    """Choices within the noise of the fastest are as good. A lead so small that
    the rounding of the rows' parts could undo it does not count."""
    if not (winner.whole and cheapest) or cheapest[0].ratio > max(winner.ratio, 1 + winner.noise):
        return False
    return all(other.predicted > 1.0001 * cheapest[0].predicted for other in cheapest[1:])


def _factors(rows: pd.DataFrame) -> dict[Choices, dict[str, float]]:
    """Gauss-Newton on the logarithms of times and factors, so errors are relative and factors stay positive.

    A factor is the product of one for the kernel, one for the part, and one for the choices and the part.
    """
    own = list(dict.fromkeys((row.choices, name) for row in _records(rows) for name, _ in row.cost))
    column, names = {pair: i for i, pair in enumerate(own)}, sorted({name for _, name in own})
    parts = np.zeros((len(rows), len(own)))
    for place, row in enumerate(_records(rows)):
        for name, time in row.cost:
            parts[place, column[row.choices, name]] = max(time, 0)
    of_part = np.array([[name == each for each in names] for _, name in own], float)
    spread = np.hstack([np.ones((len(own), 1)), of_part, np.eye(len(own))])
    pull = np.repeat([0, NEAR_THE_BLUEPRINT, NEAR_EACH_OTHER], [1, len(names), len(own)]) ** 2

    times, problem = np.log(1000 * rows["time_ms"].to_numpy(float)), pd.factorize(rows["problem"])[0]
    ratios = rows["ratio"].to_numpy(float)
    unknowns = np.zeros(len(pull))
    unknowns[0] = np.mean(times - np.log(parts.sum(axis=1)))
    for _ in range(STEPS):
        scaled = parts * np.exp(spread @ unknowns)
        costs = scaled.sum(axis=1)
        # A row that is far behind need only stay behind, so it counts little unless its cost says otherwise.
        least = pd.Series(costs).groupby(problem).transform("min").to_numpy()
        weights = np.minimum(ratios, costs / least) ** -3
        system = np.column_stack([scaled / costs[:, None] @ spread, times - np.log(costs)])
        shared = np.zeros((problem.max() + 1, system.shape[1]))
        np.add.at(shared, problem, system * weights[:, None] ** 2)
        shared /= np.bincount(problem, weights**2)[:, None]
        system = (system - (1 - SHARED_ERROR) * shared[problem]) * weights[:, None]
        slopes, errors = system[:, :-1], system[:, -1]
        step = np.linalg.solve(slopes.T @ slopes + np.diag(pull), slopes.T @ errors - pull * unknowns)
        unknowns += step / max(1, np.abs(step).max())

    found: dict[Choices, dict[str, float]] = {}
    for (choices, name), factor in zip(own, np.exp(spread @ unknowns), strict=True):
        found.setdefault(choices, {})[name] = float(f"{factor:.3g}")
    return found
