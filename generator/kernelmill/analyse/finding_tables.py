"""The findings as tables."""

from collections.abc import Collection, Iterator, Sequence

from kernelmill.analyse.findings import Findings
from kernelmill.analyse.tables import Table, counted, figure, percent
from kernelmill.analyse.timings import geometric_mean
from kernelmill.profile.columns import BAD_STATUSES

EMULATED = "These times are the emulator's and say nothing of a GPU."


def statuses(found: Findings) -> str:
    counts = found.rows["status"].value_counts().sort_index(ascending=False)
    text = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    passed = found.rows[found.rows["status"] == "passed"]
    sampled = (passed["compared"] < passed["outputs"]).sum()
    return f"{text} ({sampled:,} of those that passed were compared in part)" if sampled else text


def dispatch_verdict(shares: Collection[float]) -> str:
    if len(shares) == 0:
        return "To see what dispatch loses, profile with --all or --nearest."
    mean, least = percent(geometric_mean([*shares])), percent(min(shares))
    return (
        f"On {counted(len(shares), 'problem')}, dispatch reaches {mean} of the best instance "
        f"by geometric mean, and {least} at worst."
    )


def device_verdicts(findings: Sequence[Findings]) -> Iterator[str]:
    """For each device on which several operators had a choice."""
    for target, device in sorted({(found.target, found.device) for found in findings}):
        own = [f.shares for f in findings if (f.target, f.device) == (target, device) and len(f.shares)]
        if len(own) > 1:
            verdict = dispatch_verdict([share for shares in own for share in shares])
            yield f"All {len(own)} operators on {target} ({device}). {verdict}"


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
