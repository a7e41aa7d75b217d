"""The few lines that a sweep ends with."""

from collections.abc import Mapping, Sequence

import pandas as pd

from kernelmill.profile.rows import BAD_STATUSES, COLUMNS, Row

MAX_COMPLAINTS = 6
_FIGURES = {"time_ms": "ms", "tflops": "TFLOP/s", "gbps": "GB/s"}


def summary(rows: Sequence[Row], labels: Mapping[str, str]) -> str:
    """`labels` has a short name for each problem, in the sweep's order."""
    frame = pd.DataFrame(list(rows), columns=list(COLUMNS), dtype=object).fillna("")
    frame[list(_FIGURES)] = frame[list(_FIGURES)].apply(pd.to_numeric, errors="coerce")
    counts = ", ".join(f"{count} {status}" for status, count in frame["status"].value_counts().items())
    devices = ", ".join(sorted(set(frame["device"]) - {""}))
    lines = [f"{rows[0]['operator']} on {rows[0]['target']}{f' ({devices})' if devices else ''}: {counts}"]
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


def _fastest(timed: pd.DataFrame, labels: Mapping[str, str]) -> str:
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
