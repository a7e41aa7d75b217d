"""From profile rows to a tuning table, and what following that table costs on the measured problems."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from pydantic import ValidationError

from kernelmill.analyse.budget import Budget, within_budget
from kernelmill.analyse.fit import Fitted, fit, with_fit_columns
from kernelmill.analyse.timings import CONTEST, contested
from kernelmill.analyse.winners import candidates, winners, winning_rows, without_traits
from kernelmill.errors import InputError, KernelmillError, Location, unknown
from kernelmill.space.tuning.table import TuningTable


@dataclass(frozen=True)
class TuneRequest:
    target: str | None
    device: str | None
    any_traits: Collection[str]
    budget: int | None
    noise: float  # times that differ by less than this part are never told apart
    fits_only: bool = False  # whether to leave out the winners that a fit misses


@dataclass(frozen=True)
class Tuned:
    table: TuningTable
    unabridged: TuningTable  # also with the winners that a fit finds by itself
    rows: pd.DataFrame  # all of the target and device
    times: pd.DataFrame  # for each operator and problem: the `fastest`, `dispatched` and `tuned` milliseconds
    budget: Budget | None


def tune(rows: pd.DataFrame, request: TuneRequest) -> Tuned:
    rows = _of_device(_of_target(rows, request.target), request.device)
    kernels = set(zip(rows["kernel"], rows["traits"], strict=True))
    known = {each for kernel, traits in kernels for name, _ in traits for each in (name, f"{kernel}.{name}")}
    if strange := sorted(set(request.any_traits) - known):
        raise unknown("keyed trait", strange[0], sorted(known), Location("--any"))
    eligible = candidates(without_traits(rows, request.any_traits))
    if eligible.empty:
        counts = ", ".join(f"{count} {status}" for status, count in rows["status"].value_counts().items())
        raise KernelmillError(
            f"no row can win ({counts}). A winner is verified, timed, faulty on no problem and `tunable`; "
            "profile with --nearest or --all, and without -v=0"
        )
    _check_one_source(rows[rows["instance"] != ""])
    eligible = with_fit_columns(eligible)
    budget = None if request.budget is None else within_budget(eligible, request.budget, request.noise)
    rivals = budget.rows if budget else eligible
    picked = winners(rivals, request.noise)
    lines, rivals = winning_rows(picked), contested(rivals[rivals["tunable"]], request.noise)
    fits = {
        group: fit(own, picked[picked.index.isin(own.index)])
        for group, own in rivals[rivals["fitted"]].groupby(["kernel", "traits"])
    }
    if request.fits_only:
        fits = {group: own._replace(missed=set()) for group, own in fits.items()}
    tables = (_table(lines, fits, budget, abridged) for abridged in (True, False))
    return Tuned(next(tables), next(tables), rows, _times(eligible, picked), budget)


def _of_target(rows: pd.DataFrame, wanted: str | None) -> pd.DataFrame:
    if (disguised := rows["emulated"] & ~rows["target"].str.startswith("emu-")).any():
        row = rows[disguised].iloc[0]
        raise InputError(f"an emulator's row cannot tune {row['target']}; profile on the GPU", row["where"])
    targets = sorted(set(rows["target"]))
    if wanted is None and len(targets) > 1:
        raise InputError(
            f"a table is for one target, and the rows are of {', '.join(targets)}; give --target"
        )
    if wanted is None or (wanted := wanted.lower()) in targets:
        return rows[rows["target"] == (wanted or targets[0])]
    if f"emu-{wanted}" in targets:
        raise InputError(
            f"the rows of emu-{wanted} are an emulator's, and cannot tune {wanted}; profile on the GPU"
        )
    raise unknown("target of these rows:", wanted, targets, Location("--target"))


def _of_device(rows: pd.DataFrame, wanted: str | None) -> pd.DataFrame:
    devices = sorted(set(rows["device"]) - {""})
    if wanted is None and len(devices) > 1:
        raise InputError(f"times of {' and '.join(devices)} cannot be compared; name one with --device")
    if wanted is not None and wanted not in devices:
        raise unknown("device", wanted, devices, Location("--device"))
    return rows if wanted is None else rows[rows["device"].isin([wanted, ""])]


def _check_one_source(rows: pd.DataFrame) -> None:
    firsts = rows.drop_duplicates(["kernel", "source_hash"])
    if (again := firsts.duplicated("kernel")).any():
        row = firsts[again].iloc[0]
        first = firsts[firsts["kernel"] == row["kernel"]].iloc[0]
        cause = f"{row['kernel']} was measured on other source here than at {first['where']}"
        raise InputError(f"{cause}; leave the older rows out, or profile their problems again", row["where"])


def _typed(text: str) -> bool | int | str:
    if text in ("true", "false"):
        return text == "true"
    return int(text) if re.fullmatch(r"-?\d{1,19}", text) else text


def _table(
    lines: pd.DataFrame, fits: Mapping[Any, Fitted], budget: Budget | None, abridged: bool
) -> TuningTable:
    kernels: dict[str, dict[str, Any]] = {}
    for line in lines.drop_duplicates("kernel").to_dict("records"):
        own = lines[lines["kernel"] == line["kernel"]]
        calls = [_calls(same, fits.get(group), abridged) for group, same in own.groupby(["kernel", "traits"])]
        kernels[line["kernel"]] = {
            "operator": line["operator"],
            "source": line["source_hash"],
            "calls": calls,
        }
        if budget:
            kernels[line["kernel"]]["keep"] = list(
                budget.kept["instance"][budget.kept["kernel"] == line["kernel"]]
            )
    first = lines.iloc[0]
    try:
        return TuningTable.model_validate(
            {"version": 1, "target": first["target"], "device": first["device"], "kernels": kernels}
        )
    except ValidationError as error:
        fault = error.errors()[0]
        cause = f"'{fault['input']}' cannot go in a tuning table ({fault['msg']}); was the file edited?"
        raise InputError(cause, Location(first["where"].file)) from None


def _calls(lines: pd.DataFrame, fitted: Fitted | None, abridged: bool) -> dict[str, Any]:
    kept = lines[lines["point"].isin(fitted.missed)] if fitted and abridged else lines
    pairs = zip(kept["sizes"], kept["instance"], strict=True)
    return {
        "traits": {name: _typed(value) for name, value in lines["traits"].iloc[0]},
        "fit": fitted and {"facts": fitted.facts, "factors": fitted.factors},
        "winners": [{"sizes": dict(sizes), "instance": instance} for sizes, instance in pairs],
    }


def _times(eligible: pd.DataFrame, picked: pd.DataFrame) -> pd.DataFrame:
    """A call's kernels run one after another, so what each gains on dispatch's pick adds up.

    Where that pick has no row, what each loses against its own fastest does.
    """
    problem, picks = ["operator", "problem"], picked.set_index(CONTEST)["time_ms"]
    before = eligible[eligible["dispatched"]].groupby(CONTEST)["time_ms"].median().reindex(picks.index)
    fastest, dispatched = eligible.groupby(problem)["time_ms"].min(), before.groupby(level=problem).median()
    gained = (before - picks).groupby(level=problem).sum()
    lost = (picks - eligible.groupby(CONTEST)["time_ms"].min()).groupby(level=problem).sum()
    tuned = (dispatched - gained).where(before.notna().groupby(level=problem).all(), fastest + lost)
    return pd.DataFrame({"fastest": fastest, "dispatched": dispatched, "tuned": tuned.clip(lower=fastest)})
