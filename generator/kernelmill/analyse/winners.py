"""Picks the winning choices for each kernel, set of traits and measured shape."""

import statistics
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from kernelmill.analyse.timings import CONTEST, contested, faulty, geometric_mean, timings
from kernelmill.space.serving.dispatch import log_size


def without_traits(rows: pd.DataFrame, names: Collection[str]) -> pd.DataFrame:
    """A name is a trait's, or KERNEL.TRAIT."""
    traits = [
        tuple((name, value) for name, value in own if name not in names and f"{kernel}.{name}" not in names)
        for kernel, own in zip(rows["kernel"], rows["traits"], strict=True)
    ]
    return rows.assign(traits=pd.Series(traits, rows.index, object))


def candidates(rows: pd.DataFrame) -> pd.DataFrame:
    """The verified rows whose choices a table could give to their call.

    A winner's choices go to its padded and unpadded siblings too, so one faulty sibling bars them all.
    Tuning changes no route, and never prefers an instance that is more "serves" steps from the call.
    """
    family = ["kernel", "traits", "choices"]
    barred = set(faulty(rows)[family].itertuples(index=False))
    timed = timings(rows)
    timed = timed[np.array([key not in barred for key in timed[family].itertuples(index=False)], bool)]
    steps = timed["serves_steps"].where(timed["tunable"]).groupby([timed[name] for name in CONTEST])
    return timed[timed["serves_steps"] == steps.transform("min")]


def in_order_of_preference(rows: pd.DataFrame) -> pd.DataFrame:
    """For ties: what dispatch picked, then the blueprint's defaults in their order, then the rest."""
    order = ["dispatched", "tunable", "default", "instance"]
    return rows.sort_values(order, ascending=[False, False, True, True])


def winners(rows: pd.DataFrame, noise: float) -> pd.DataFrame:
    """For each contest, the row that will run. `won` is false where its point's winner cannot serve it.

    A point is what dispatch can tell apart: a kernel, its traits, and the sizes.
    Without a fit, that is their logarithms.
    """
    rows = contested(rows[rows["tunable"]], noise)
    rows["point"] = [
        tuple(size if fitted else log_size(size) for _, size in sizes)
        for sizes, fitted in zip(rows["sizes"], rows["fitted"], strict=True)
    ]
    points: dict[object, list[Any]] = {}
    for row in in_order_of_preference(rows).itertuples():
        points.setdefault((row.kernel, row.traits, row.point), []).append(row)
    won = dict(sorted(pair for point in points.values() for pair in _at_point(point)))
    return rows.loc[list(won)].assign(won=list(won.values()))


def _at_point(rows: list[Any]) -> list[tuple[int, bool]]:
    """Of the choices within the noise of the fastest, those that come first in `rows` win."""
    options: dict[object, dict[str, Any]] = {}
    for row in rows:
        options.setdefault(row.choices, {}).setdefault(row.problem, row)
    # Where a winner's guard fails the call goes to the default; if that was not timed, assume the worst.
    fallback = {row.problem: row for row in sorted(rows, key=lambda row: (row.dispatched, row.ratio))}
    ratios = [geometric_mean([row.ratio for row in (fallback | own).values()]) for own in options.values()]
    limit = min(ratios) * (1 + statistics.median(row.noise for row in rows))
    winner = next(own for own, ratio in zip(options.values(), ratios, strict=True) if ratio <= limit)
    return [(row.Index, problem in winner) for problem, row in (fallback | winner).items()]


def winning_rows(picked: pd.DataFrame) -> pd.DataFrame:
    """One for each point."""
    won = picked[picked["won"]].sort_values(["sizes", "instance"])
    return won.drop_duplicates(["kernel", "traits", "point"])
