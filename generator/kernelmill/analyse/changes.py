"""`report --against`: what changed between two profiles, beyond the noise."""

from typing import NamedTuple

import pandas as pd

from kernelmill.analyse.reader import respelt
from kernelmill.analyse.tables import Table, counted, figure, problem_labels
from kernelmill.errors import InputError
from kernelmill.profile.columns import BAD_STATUSES

_PROBLEM = ["operator", "target", "problem"]
_DISPATCH = "(dispatch)"
_KINDS = ("broken", "slower", "faster", "mended")
_REGRESSIONS = _KINDS[:2]


class Changes(NamedTuple):
    table: Table
    verdict: str
    regressed: bool


def _launches(rows: pd.DataFrame) -> pd.DataFrame:
    """One row for each problem, device and set of instances; and one for dispatch, whatever it picked."""
    rows = rows.assign(
        launch=rows["instances"],
        spread=(rows["time_spread_ms"] / rows["time_ms"]).fillna(0),
        fault=rows["status"].where(rows["status"].isin(BAD_STATUSES), ""),
    )
    dispatch = rows[rows["dispatched"] | (rows["instance"] == "")].assign(launch=_DISPATCH)
    launches = pd.concat([rows[rows["instance"] != ""], dispatch]).sort_values("fault")
    return launches.groupby([*_PROBLEM, "device", "launch"], as_index=False).agg(
        ms=("time_ms", "median"),
        spread=("spread", "median"),
        fault=("fault", "last"),
        dispatched=("dispatched", "any"),
    )


def _paired(new: pd.DataFrame, old: pd.DataFrame) -> pd.DataFrame:
    pairs = _launches(new).merge(_launches(old), on=[*_PROBLEM, "launch"], suffixes=("", "_old"))
    devices = pairs[["device", "device_old"]]
    same_device = (devices["device"] == devices["device_old"]) | (devices == "").any(axis=1)
    twice = pairs["dispatched"] & pairs["dispatched_old"] & (pairs["launch"] != _DISPATCH)
    return pairs[same_device & ~twice]


def _kind(pair: "pd.Series", noise: float) -> str:
    if bool(pair["fault"]) != bool(pair["fault_old"]):
        return "broken" if pair["fault"] else "mended"
    limit = 1 + max(noise, pair["spread"], pair["spread_old"])
    return (
        "slower"
        if pair["ms"] > pair["ms_old"] * limit
        else "faster"
        if pair["ms"] * limit < pair["ms_old"]
        else ""
    )


def _described(rows: pd.DataFrame) -> str:
    ran = rows[rows["device"] != ""]
    return ", ".join(sorted(set(ran["operator"] + " on " + ran["target"] + " (" + ran["device"] + ")")))


def compare(new: pd.DataFrame, old: pd.DataFrame, noise: float) -> Changes:
    new, old = respelt(new, old), respelt(old, new)
    pairs = _paired(new, old)
    if pairs.empty:
        raise InputError(
            "--against: the profiles share no problem on one device, so nothing can be compared. "
            f"The new one has {_described(new)}; the old one has {_described(old)}"
        )
    pairs = pairs.assign(kind=pairs.apply(_kind, axis=1, noise=noise), ratio=pairs["ms"] / pairs["ms_old"])
    counts = pairs["kind"].value_counts()
    found = ", ".join(f"{counts[kind]:,} {kind}" for kind in _KINDS if kind in counts)
    verdict = f"Of {counted(len(pairs), 'comparison')}: {found or 'no change beyond the noise'}."
    if gone := len(old[_PROBLEM].drop_duplicates()) - len(pairs[_PROBLEM].drop_duplicates()):
        verdict += f" Not compared: {counted(gone, 'problem')} of the old profile."
    return Changes(_table(pairs), verdict, any(kind in counts for kind in _REGRESSIONS))


def _table(pairs: pd.DataFrame) -> Table:
    labels = {name: problem_labels(own["problem"].unique())[0] for name, own in pairs.groupby("operator")}
    changed = pairs[pairs["kind"] != ""].sort_values("ratio", ascending=False, kind="stable")
    rows = sorted(changed.to_dict("records"), key=lambda row: _KINDS.index(row["kind"]))
    return Table(
        "Changes beyond the noise",
        ["change", "operator", "target", "problem", ">old ms", ">new ms", ">time", "instances"],
        [
            [
                *(row[name] for name in ("kind", "operator", "target")),
                labels[row["operator"]][row["problem"]],
                row["fault_old"] or figure(row["ms_old"]),
                row["fault"] or figure(row["ms"]),
                "" if pd.isna(row["ratio"]) else f"{row['ratio'] - 1:+.1%}",
                row["launch"],
            ]
            for row in rows
        ],
        frozenset(number for number, row in enumerate(rows) if row["kind"] in _REGRESSIONS),
    )
