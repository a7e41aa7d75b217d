"""What both `report` and `tune` make of a profile's rows: one trusted time for each problem and instance."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

CONTEST = ["operator", "problem", "kernel"]
"""Rows that agree in these differ in one instance. A call's other kernels run as dispatch picks them."""


def geometric_mean(values: ArrayLike) -> float:
    return float(np.exp(np.mean(np.log(values))))


def faulty(rows: pd.DataFrame) -> pd.DataFrame:
    """Rows with wrong results, and crashes on a problem that other instances ran."""
    ran = rows["time_ms"].notna().groupby([rows["operator"], rows["problem"]]).transform("any")
    return rows[(rows["status"] == "incorrect") | ((rows["status"] == "failed") & ran)]


def timings(rows: pd.DataFrame, statuses: tuple[str, ...] = ("passed",)) -> pd.DataFrame:
    """The rows of one device that count, sorted. A row that several files have gets their median.

    An instance that is faulty on one problem counts on none. `spread` is relative to the time.
    """
    trusted = rows["status"].isin(statuses) & ~rows["instance"].isin(faulty(rows)["instance"])
    timed = rows[trusted & rows["time_ms"].notna()]
    timed = timed.assign(spread=(timed["time_spread_ms"] / timed["time_ms"]).fillna(0))
    same = timed.groupby([*CONTEST, "instance"])
    medians = {name: same[name].transform("median") for name in ("time_ms", "spread", "tflops", "gbps")}
    merged = timed.assign(
        **medians, **{name: same[name].transform("any") for name in ("dispatched", "tunable")}
    )
    return merged.drop_duplicates([*CONTEST, "instance"]).sort_values(
        [*CONTEST, "instance"], ignore_index=True
    )


def contested(timed: pd.DataFrame, noise: float) -> pd.DataFrame:
    """Adds each row's `ratio` to the fastest time of its contest, and the contest's `noise`.

    The noise is the contest's typical spread, so that one unsteady instance cannot tie with a faster one.
    """
    contest = timed.groupby(CONTEST)
    return timed.assign(
        ratio=timed["time_ms"] / contest["time_ms"].transform("min"),
        noise=contest["spread"].transform("median").clip(lower=noise),
    )
