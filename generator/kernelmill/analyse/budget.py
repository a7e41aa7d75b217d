"""`tune --budget N`: the N instances that lose the least time."""

from typing import NamedTuple

import pandas as pd

from kernelmill.analyse.selection import best_columns, fewest_columns
from kernelmill.analyse.timings import CONTEST, contested
from kernelmill.analyse.winners import in_order_of_preference
from kernelmill.errors import InputError, Location


class Budget(NamedTuple):
    rows: pd.DataFrame  # of the kept instances; `tunable` now marks those that dispatch can reach among them
    kept: pd.DataFrame  # one row for each kept instance
    exact: bool


def within_budget(candidates: pd.DataFrame, count: int, noise: float) -> Budget:
    """A time within the noise of the fastest counts as no loss, so that noise does not decide."""
    rows = contested(candidates, noise)
    lost = rows["time_ms"] - rows["time_ms"] / rows["ratio"]
    rows["lost"] = lost.where(rows["ratio"] > 1 + rows["noise"], 0.0)
    names = list(dict.fromkeys(in_order_of_preference(rows)["instance"]))
    costs = (
        rows.pivot(index=CONTEST, columns="instance", values="lost")[names].fillna(float("inf")).to_numpy()
    )
    cover = fewest_columns(costs)
    if count < len(cover):
        cause = f"the measured problems need {len(cover)} instances; raise it, or tune on fewer problems"
        raise InputError(cause, Location(f"--budget {count}"))
    columns, exact = best_columns(costs, count, cover)
    kept = rows[rows["instance"].isin([names[column] for column in columns])]
    # Of instances with the same choices, dispatch takes the one that it would have taken, if that is built.
    reached = kept.sort_values(["tunable", "time_ms"]).drop_duplicates([*CONTEST, "choices"], keep="last")
    return Budget(reached.assign(tunable=True).sort_index(), kept.drop_duplicates("instance"), exact)
