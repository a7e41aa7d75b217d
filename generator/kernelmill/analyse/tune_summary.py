"""What `tune` says of the table that it made."""

from collections.abc import Iterator

import pandas as pd

from kernelmill.analyse.tables import Table, counted, figure, percent
from kernelmill.analyse.timings import faulty, geometric_mean
from kernelmill.analyse.tune import Tuned
from kernelmill.space.tuning.table import Measured, TuningTable


def _shares(times: pd.DataFrame, column: str) -> list[str]:
    shares = (times["fastest"] / times[column]).dropna().clip(upper=1)
    return [percent(geometric_mean(shares)), percent(shares.min())] if len(shares) else ["", ""]


def speed_table(tuned: Tuned) -> Table:
    rows = [
        [str(operator), str(len(times)), *_shares(times, "dispatched"), *_shares(times, "tuned")]
        for operator, times in tuned.times.groupby(level="operator")
    ]
    return Table(
        "Speed on the measured problems, as a share of the fastest (geometric mean)",
        ["operator", ">problems", ">as profiled", ">at worst", ">with the table", ">at worst"],
        rows,
    )


def barred_table(tuned: Tuned) -> Table:
    first = faulty(tuned.rows).drop_duplicates("instance").sort_values("instance")
    rows = [[row["instance"], row["status"], str(row["where"])] for row in first.to_dict("records")]
    return Table("Faulty instances, whose choices cannot win", ["instance", "status", "row"], rows)


def _winners(table: TuningTable) -> list[Measured]:
    return [winner for kernel in table.kernels.values() for calls in kernel.calls for winner in calls.winners]


def remarks(tuned: Tuned) -> Iterator[str]:
    table, rows, times = tuned.table, tuned.rows, tuned.times
    lines = _winners(tuned.unabridged)
    instances = counted(len({line.instance for line in lines}), "instance")
    yield f"{table.target} ({table.device}): {counted(len(lines), 'winner')}, {instances}"
    if fits := [calls.fit for kernel in table.kernels.values() for calls in kernel.calls if calls.fit]:
        fitted, kept = counted(sum(len(fit.factors) for fit in fits), "instance"), len(_winners(table))
        listed = f"the {counted(kept, 'winner')} that they miss" if kept else "no winner beside them"
        yield f"Fitted the costs of {fitted}; the table lists {listed}."
    if rows["target"].iloc[0].startswith("emu-"):
        yield "These are an emulator's times: the table tunes that emulator and no GPU."
    if unverified := (rows["status"] == "not_verified").sum():
        yield f"Not verified, and so left out: {counted(unverified, 'row')}."
    if untuned := len(rows.drop_duplicates(["operator", "problem"])) - len(times):
        yield f"Without a row that can win: {counted(untuned, 'problem')}."
    if tuned.budget:
        lost, whole = (times["tuned"] - times["fastest"]).sum(), times["fastest"].sum()
        measured = rows["instance"][rows["instance"] != ""].nunique()
        yield (
            f"The budget keeps {len(tuned.budget.kept)} of {counted(measured, 'instance')} "
            f"({'the best set' if tuned.budget.exact else 'found by local search'}), and loses "
            f"{figure(lost)} ms, or {percent(lost / whole)}, on the {figure(whole)} ms of the fastest."
        )
