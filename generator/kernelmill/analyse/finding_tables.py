"""The findings as tables."""

from kernelmill.analyse.findings import Findings
from kernelmill.analyse.tables import Table, counted, figure, percent
from kernelmill.analyse.timings import geometric_mean
from kernelmill.profile.rows import BAD_STATUSES

EMULATED = "These times are the emulator's and say nothing of a GPU."


def statuses(found: Findings) -> str:
    counts = found.rows["status"].value_counts().sort_index(ascending=False)
    return ", ".join(f"{count:,} {status}" for status, count in counts.items())


def dispatch_verdict(found: Findings) -> str:
    if found.shares.empty:
        return "To see what dispatch loses, profile with --all or --nearest."
    return (
        f"On {counted(len(found.shares), 'problem')}, dispatch reaches {percent(geometric_mean(found.shares))} "
        f"of the best instance by geometric mean, and {percent(found.shares.min())} at worst."
    )


def best_table(found: Findings) -> Table:
    rows = found.best.to_dict("records")
    return Table(
        "The best instance for each problem",
        ["problem", ">ms", ">TFLOP/s", ">GB/s", ">dispatch", "instance"],
        [
            [
                row["label"],
                *(figure(row[name]) for name in ("time_ms", "tflops", "gbps")),
                percent(row["share"]),
                row["instance"] + ("" if row["status"] == "passed" else " (not verified)"),
            ]
            for row in rows
        ],
        frozenset(number for number, row in enumerate(rows) if row["share"] < 1 / (1 + row["noise"])),
    )


def choice_table(found: Findings) -> Table:
    rows = []
    for (kernel, axis), values in found.choices.groupby(["kernel", "axis"], sort=False):
        ends = [values.iloc[0], values.iloc[-1]]
        rows.append(
            [
                str(kernel),
                str(axis),
                *(cell for end in ends for cell in (end["value"], percent(end["speed"]))),
            ]
        )
    return Table(
        "How much each choice matters",
        ["kernel", "choice", "best value", ">speed", "worst value", ">speed"],
        rows,
    )


def never_win_table(found: Findings) -> Table:
    return Table(
        "Instances that never win",
        ["instance", ">problems", ">at best", ">registers", ">spill bytes", ">compile s"],
        [
            [
                row["instance"] + (" (dispatched)" if row["dispatched"] else ""),
                str(row["problems"]),
                percent(row["nearest"]),
                *(figure(row[name]) for name in ("registers", "spill_bytes", "compile_seconds")),
            ]
            for row in found.never_win.reset_index().to_dict("records")
        ],
    )


def trouble_table(found: Findings) -> Table:
    bad = found.rows[found.rows["status"].isin(BAD_STATUSES)].to_dict("records")
    return Table(
        "Rows that did not pass",
        ["problem", "status", "instance", "message"],
        [[found.labels[row["problem"]], row["status"], row["instance"], row["message"]] for row in bad],
    )
