"""The few lines that a sweep ends with."""

import math
from collections.abc import Iterable, Sequence

import pandas as pd

from kernelmill.profile.columns import BAD_STATUSES, COLUMNS, Row

MAX_COMPLAINTS = 6
_EXTENT = ("run.compared", "run.outputs")
_FIGURES = {"time_ms": "ms", "tflops": "TFLOP/s", "gbps": "GB/s"}


def summary(rows: Sequence[Row], order: Iterable[str] = ()) -> str:
    """`order` lists the problems whose times are shown."""
    labels = dict.fromkeys(order, "") | {row["problem"]: _label(row) for row in rows}
    frame = pd.DataFrame(list(rows), columns=list(COLUMNS), dtype=object).fillna("")
    frame[list(_FIGURES)] = frame[list(_FIGURES)].apply(pd.to_numeric, errors="coerce")
    counts = ", ".join(f"{count} {status}" for status, count in frame["status"].value_counts().items())
    devices = ", ".join(sorted(set(frame["device"]) - {""}))
    lines = [f"{rows[0]['operator']} on {rows[0]['target']}{f' ({devices})' if devices else ''}: {counts}"]
    passed = [row for row in rows if row["status"] == "passed"]
    lines += extent_of_passed(*(sum(int(row[name] or 0) for row in passed) for name in _EXTENT))
    if not (timed := frame.dropna(subset="time_ms")).empty:
        lines.append(_fastest(timed, labels))
        lines += ["These times are the emulator's and say nothing of a GPU."] * (
            rows[0]["emulated"] == "true"
        )
    bad = [row for row in rows if row["status"] in BAD_STATUSES]
    for row in bad[:MAX_COMPLAINTS]:
        lines.append(f"{row['status']}: {labels[row['problem']]} {row.get('instance', '')}".rstrip())
        lines += [f"  {line}" for line in row["message"].split(" | ")]
    lines += [f"and {len(bad) - MAX_COMPLAINTS} more"] * (len(bad) > MAX_COMPLAINTS)
    return "\n".join(lines)


def extent_of_passed(compared: int, outputs: int) -> list[str]:
    if compared == outputs:
        return [f"Compared with the reference: all {outputs:,} output elements."] * bool(outputs)
    share = f"{math.floor(1000 * compared / outputs) / 10:g}%" if 1000 * compared >= outputs else "under 0.1%"
    return [f"Compared with the reference: {compared:,} of {outputs:,} output elements ({share})."]


def _label(row: Row) -> str:
    return " ".join(f"-{option}" for option in row["run.options"].split()) or "(the defaults)"


def _fastest(timed: pd.DataFrame, labels: dict[str, str]) -> str:
    """Each problem's fastest row and, where there was a choice, how near dispatch comes to it."""
    best = timed.sort_values("time_ms").drop_duplicates("problem").set_index("problem")
    best = best.loc[[problem for problem in labels if problem in best.index]]
    table = best[list(_FIGURES)].rename(columns=_FIGURES).map(lambda x: "" if pd.isna(x) else f"{x:.4g}")
    table.insert(0, "problem", _left([labels[problem] for problem in best.index]))
    if len(timed) > len(best):
        dispatched = timed[timed["dispatched"] == "true"].groupby("problem")["time_ms"].min()
        share = (best["time_ms"] / dispatched).reindex(best.index)
        table["dispatch"] = share.map(lambda x: "" if pd.isna(x) else f"{x:.0%}")
    table["fastest instance" if len(timed) > len(best) else "instance"] = _left(list(best["instance"]))
    return "\n".join(line.rstrip() for line in table.to_string(index=False, justify="left").splitlines())


def _left(texts: list[str]) -> list[str]:
    width = max(map(len, texts))
    return [text.ljust(width) for text in texts]
