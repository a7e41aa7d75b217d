"""Picks the winning choices for each kernel, set of traits and measured shape."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from kernelmill.analyse.timings import CONTEST, contested, faulty, timings
from kernelmill.space.dispatch import log_size


def without_traits(rows: pd.DataFrame, names: Collection[str]) -> pd.DataFrame:
    """A name is a trait's, or KERNEL.TRAIT."""
    traits = [
        tuple((name, value) for name, value in own if name not in names and f"{kernel}.{name}" not in names)
        for kernel, own in zip(rows["kernel"], rows["traits"], strict=True)
    ]
    return rows.assign(traits=traits)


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


def winners(rows: pd.DataFrame, noise: float) -> pd.DataFrame:
    """For each contest, the row that will run. `won` is false where its point's winner cannot serve it.

    A point is what dispatch can tell apart: a kernel, its traits and the logarithms of the sizes.
    """
    rows = contested(rows[rows["tunable"]], noise)
    rows["point"] = [tuple(log_size(size) for _, size in sizes) for sizes in rows["sizes"]]
    return pd.concat(_at_point(point) for _, point in rows.groupby(["kernel", "traits", "point"]))


def _at_point(rows: pd.DataFrame) -> pd.DataFrame:
    """Of choices within the noise of the fastest, the dispatched ones win, and else the first by name."""
    rows = rows.sort_values(["dispatched", "instance"], ascending=[False, True])
    rows = rows.assign(option=pd.factorize(rows["choices"])[0]).drop_duplicates(["problem", "option"])
    # Where a winner's guard fails the call goes to the default; if that was not timed, assume the worst.
    fallback = rows.sort_values(["dispatched", "ratio"]).drop_duplicates("problem", keep="last")
    ratios = rows.pivot(index="option", columns="problem", values="ratio")
    scores = ratios.fillna(fallback.set_index("problem")["ratio"]).map(np.log).mean(axis=1)
    tied = scores[scores <= scores.min() + np.log1p(rows["noise"].median())]
    won = rows[rows["option"] == tied.index.min()]
    others = fallback[~fallback["problem"].isin(won["problem"])]
    return pd.concat([won.assign(won=True), others.assign(won=False)])


def winning_rows(picked: pd.DataFrame) -> pd.DataFrame:
    """The table's lines: one for each point, or one for all where they have the same choices."""
    won = picked[picked["won"]].sort_values(["sizes", "instance"])
    lines = won.drop_duplicates(["kernel", "traits", "point"])
    varied = lines.groupby(["kernel", "traits"])["choices"].transform("nunique") > 1
    return lines[varied | ~lines.duplicated(["kernel", "traits"])]
