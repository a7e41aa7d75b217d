"""What a report finds in the rows of one operator on one device."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from kernelmill.analyse.selection import fewest_columns
from kernelmill.analyse.tables import problem_labels
from kernelmill.analyse.timings import CONTEST, contested, geometric_mean, timings


class Step(NamedTuple):
    """A set of instances: its size, its compile time, and its speed as a share of the fastest."""

    instances: int
    seconds: float
    speed: float


class Findings:
    def __init__(self, rows: pd.DataFrame, noise: float) -> None:
        self.rows = rows
        self.operator, self.target = str(rows["operator"].iloc[0]), str(rows["target"].iloc[0])
        self.device, self.emulated = str(rows["device"].max()), bool(rows["emulated"].any())
        self.labels, self.shared_options = problem_labels(rows["problem"].unique())
        self.timed = contested(timings(rows, ("passed", "not_verified")), noise)

    @property
    def title(self) -> str:
        return f"{self.operator} on {self.target}" + (f" ({self.device})" if self.device else "")

    @cached_property
    def best(self) -> pd.DataFrame:
        """Each problem's fastest row, in the labels' order. `share` is dispatch's speed against it.

        `share` is NaN where dispatch was not timed, or where nothing else was.
        """
        timed = self.timed
        best = timed.sort_values("time_ms", kind="stable").drop_duplicates("problem").set_index("problem")
        best = best.loc[[problem for problem in self.labels if problem in best.index]]
        # Each kernel of the dispatched call has a row, and all of them time the same launches.
        dispatched = timed[timed["dispatched"]].groupby("problem")["time_ms"].median().reindex(best.index)
        dispatched = dispatched.mask(best["dispatched"], best["time_ms"])
        rivals = timed.groupby("problem")["instances"].nunique().reindex(best.index)
        share = (best["time_ms"] / dispatched).where(rivals > 1)
        return best.assign(label=best.index.map(self.labels), dispatched_ms=dispatched, share=share)

    @cached_property
    def shares(self) -> "pd.Series[float]":
        return self.best["share"].dropna()

    @cached_property
    def choices(self) -> pd.DataFrame:
        """For each value of each choice: the `speed` that is left when it is fixed and all others are free.

        A value is judged on the contests in which it had a rival.
        """
        pairs = self.timed[["problem", "kernel", "choices", "ratio"]].explode("choices").dropna()
        pairs = pairs.assign(
            axis=[axis for axis, _ in pairs["choices"]], value=[value for _, value in pairs["choices"]]
        )
        fixed = pairs.groupby(["kernel", "axis", "problem", "value"], as_index=False)[["ratio"]].min()
        contest = fixed.groupby(["kernel", "axis", "problem"])["ratio"]
        fixed = fixed.assign(speed=contest.transform("min") / fixed["ratio"])[contest.transform("size") > 1]
        values = fixed.groupby(["kernel", "axis", "value"], as_index=False).agg(
            speed=("speed", geometric_mean)
        )
        values["worst"] = values.groupby(["kernel", "axis"])["speed"].transform("min")
        return values.sort_values(["worst", "kernel", "axis", "speed"], ascending=[True, True, True, False])

    @cached_property
    def instances(self) -> pd.DataFrame:
        """`wins` counts the contests in which an instance is within the noise of the fastest."""
        timed = self.timed.assign(
            won=self.timed["ratio"] <= 1 + self.timed["noise"], speed=1 / self.timed["ratio"]
        )
        return timed.groupby("instance").agg(
            problems=("problem", "size"),
            wins=("won", "sum"),
            nearest=("speed", "max"),
            speed=("speed", geometric_mean),
            dispatched=("dispatched", "any"),
            **{name: (name, "first") for name in ("registers", "spill_bytes", "compile_seconds")},
        )

    @cached_property
    def never_win(self) -> pd.DataFrame:
        return self.instances[self.instances["wins"] == 0].sort_values("nearest", kind="stable")

    @cached_property
    def build_steps(self) -> list[Step]:
        """From the fewest instances that serve every problem, adding the most speed for each second."""
        seconds = self.instances["compile_seconds"]
        if self.timed.empty or seconds.isna().any():
            return []
        times = self.timed.pivot(index=CONTEST, columns="instance", values="time_ms")[seconds.index]
        fastest = self.best["time_ms"].reindex(times.index.get_level_values("problem")).to_numpy()
        lost = (times.sub(times.min(axis=1), axis=0).div(fastest, axis=0)).fillna(np.inf)
        return list(_build_steps(lost, seconds))


def _build_steps(lost: pd.DataFrame, seconds: "pd.Series[float]") -> Iterator[Step]:
    """`lost` is what each instance adds to each contest's call, as a part of that call's fastest time."""
    costs, prices = lost.to_numpy(), np.maximum(seconds.to_numpy(), 1e-3)
    chosen = fewest_columns(costs)
    while True:
        present = costs[:, chosen].min(axis=1)
        slowdowns = 1 + pd.Series(present, lost.index).groupby(level="problem").sum()
        yield Step(len(chosen), float(prices[chosen].sum()), 1 / geometric_mean(slowdowns))
        gains = np.log1p(present).sum() - np.log1p(np.minimum(costs, present[:, None])).sum(axis=0)
        if gains.max() < 1e-9:
            return
        chosen.append(int((gains / prices).argmax()))


def findings_of(rows: pd.DataFrame, noise: float) -> list[Findings]:
    """A problem that nothing serves ran on no device, so it goes with each device of its target."""
    found = []
    for _, own in rows.groupby(["operator", "target"]):
        for device in sorted(set(own["device"]) - {""}) or [""]:
            found.append(Findings(own[own["device"].isin([device, ""])], noise))
    return found
