"""Adds new winners to a tuning table on disk. What the new rows say nothing of stays."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from kernelmill.analyse.tables import counted
from kernelmill.analyse.timings import faulty
from kernelmill.analyse.tune import Tuned
from kernelmill.blueprint.model import Value
from kernelmill.blueprint.yaml_file import MAX_BYTES
from kernelmill.errors import InputError, Location
from kernelmill.space.serving.dispatch import log_size
from kernelmill.space.tuning.table import (
    Fit,
    Measured,
    TunedCalls,
    TunedKernel,
    TuningTable,
    read_tuning_table,
    tuning_table_text,
)
from kernelmill.user_files import exclusive, has_content, write_output


class _Winner(NamedTuple):
    sizes: dict[str, int]
    instance: str
    source: str


class _Entry(NamedTuple):
    """One of a kernel's `calls`, in which the fit and each winner name their source."""

    traits: frozenset[tuple[str, Value]]
    fit: Fit | None
    winners: list[_Winner]

    def point(self, winner: _Winner) -> frozenset[tuple[str, int]]:
        return frozenset((name, size if self.fit else log_size(size)) for name, size in winner.sizes.items())


def update_table(path: Path, tuned: Tuned, overwrite: bool) -> list[str]:
    """Returns remarks on what was kept."""
    table = tuned.table
    remarks: list[str] = []
    comments: list[str] = []
    with exclusive(path, "tune"):
        if has_content(path):
            old = _read(path, table, any_device=overwrite)
            if not overwrite:
                table, remarks = _merged(old, tuned)
                comments = re.findall(r"(?:^|\s)(#.*)", path.read_text("utf-8-sig", errors="replace"))
        text = "\n".join([*comments, tuning_table_text(table)]).encode()
        if len(text) > MAX_BYTES:
            cause = f"would be larger than the {MAX_BYTES // 2**20} MB that a build reads"
            raise InputError(f"{cause}; give each operator a table of its own", Location(str(path)))
        write_output(path, text)
    return remarks


def _read(path: Path, new: TuningTable, any_device: bool) -> TuningTable:
    fix, location = "give --out another name", Location(str(path))
    try:
        old = read_tuning_table(path)[0]
    except InputError as error:
        raise InputError(f"is not a tuning table ({error}); {fix}", location) from None
    if old.target.lower() != new.target:
        raise InputError(f"tunes {old.target}, and these rows {new.target}; {fix}", location)
    if old.device not in ("", new.device) and not any_device:
        raise InputError(f"was measured on {old.device}, and these rows on {new.device}; {fix}", location)
    return old


def _merged(old: TuningTable, tuned: Tuned) -> tuple[TuningTable, list[str]]:
    new, wrong = tuned.table.kernels, set(faulty(tuned.rows)["instance"])
    kernels, remarks = dict(new), []
    for name, before in old.kernels.items():
        unabridged = tuned.unabridged.kernels.get(name)
        fresh = _entries(unabridged) if unabridged else []
        entries = [_survivors(entry, fresh, wrong) for entry in _entries(before)]
        entries = [entry for entry in entries if entry.winners or (entry.fit and entry.fit.factors)]
        kept = [winner for entry in entries for winner in entry.winners]
        if name in new:
            # An earlier fit stays for the shapes that it found, and may not find the new ones.
            listed = [
                whole if any(entry.fit and _overlap(entry, whole) for entry in entries) else short
                for whole, short in zip(fresh, _entries(new[name]), strict=True)
            ]
            keep = _keep(before, new[name], entries, fresh, set(tuned.rows["instance"]))
            kernels[name] = _kernel(new[name], entries + listed, keep)
        else:
            kernels[name] = _kernel(before, entries, before.keep)
        if kept:
            stale = sum(winner.source != new[name].source for winner in kept) if name in new else 0
            age = f", {stale:,} of them from other source, which the build warns of" if stale else ""
            remarks.append(f"Kept from the table: {counted(len(kept), 'winner')} of {name}{age}.")
        if fits := sum(entry.fit is not None for entry in entries):
            remarks.append(f"Kept from the table: {counted(fits, 'fit')} of {name}'s cost.")
    return tuned.table.model_copy(update={"kernels": kernels}), remarks


def _entries(kernel: TunedKernel) -> list[_Entry]:
    return [
        _Entry(
            frozenset(calls.traits.items()),
            calls.fit and calls.fit.model_copy(update={"source": calls.fit.source or kernel.source}),
            [
                _Winner(
                    dict(zip(line.sizes, shape, strict=True)), line.instance, line.source or kernel.source
                )
                for line in calls.winners
                for shape in line.shapes(line.sizes)
            ],
        )
        for calls in kernel.calls
    ]


def _overlap(one: _Entry, other: _Entry) -> bool:
    return all(dict(other.traits).get(name, value) == value for name, value in one.traits)


def _supersedes(new: Fit, old: Fit) -> bool:
    """The same fit again, or one of changed source that spans the old one's calls."""
    spans = all(
        least <= old.facts[n][0] and old.facts[n][1] <= most
        for n, (least, most) in new.facts.items()
        if n in old.facts
    )
    return new == old or (spans and new.source != old.source)


def _survivors(old: _Entry, fresh: list[_Entry], wrong: Collection[str]) -> _Entry:
    """An old winner goes if it has proved faulty, or if a new one at its point holds for all its calls."""
    wider = [entry for entry in fresh if entry.traits <= old.traits]
    points = {old.point(winner) for entry in wider for winner in entry.winners}
    winners = [each for each in old.winners if each.instance not in wrong and old.point(each) not in points]
    if not old.fit:
        return old._replace(winners=winners)
    replaced = any(entry.fit and _supersedes(entry.fit, old.fit) for entry in wider)
    factors = {name: own for name, own in old.fit.factors.items() if name not in wrong and not replaced}
    return _Entry(old.traits, old.fit.model_copy(update={"factors": factors}), winners)


def _instances(entries: list[_Entry]) -> set[str]:
    fitted = {name for entry in entries if entry.fit for name in entry.fit.factors}
    return fitted | {winner.instance for entry in entries for winner in entry.winners}


def _keep(
    before: TunedKernel, new: TunedKernel, kept: list[_Entry], fresh: list[_Entry], judged: set[str]
) -> list[str] | None:
    """A build with a `keep` list leaves other winners out, so the list must hold those of both tables."""
    unjudged = set(before.keep or ()) - judged
    if new.keep is None and (before.keep is None or not (kept or unjudged)):
        return None
    return sorted({*unjudged, *(new.keep or _instances(fresh)), *_instances(kept)})


def _kernel(like: TunedKernel, entries: list[_Entry], keep: list[str] | None) -> TunedKernel:
    """The kernel's source is an older one while any winner's or fit's is, so that the build warns."""
    sources = [winner.source for entry in entries for winner in entry.winners]
    sources += [str(entry.fit.source) for entry in entries if entry.fit and entry.fit.factors]
    source = next((each for each in sources if each != like.source), like.source)

    def line(winner: _Winner) -> Measured:
        sizes = {name: [size] for name, size in winner.sizes.items()}
        own = None if winner.source == source else winner.source
        return Measured.model_construct(sizes=sizes, instance=winner.instance, source=own)

    calls: list[TunedCalls] = []
    nearest: dict[object, list[Measured]] = {}
    for traits, fit, winners in entries:
        if fit:
            fit = fit.model_copy(update={"source": None if fit.source == source else fit.source})
            calls.append(
                TunedCalls.model_construct(
                    traits=dict(sorted(traits)), fit=fit, winners=[*map(line, winners)]
                )
            )
        for winner in () if fit else winners:
            if (group := (traits, *winner.sizes)) not in nearest:
                nearest[group] = []
                calls.append(TunedCalls.model_construct(traits=dict(sorted(traits)), winners=nearest[group]))
            nearest[group].append(line(winner))
    return like.model_copy(update={"source": source, "calls": calls, "keep": keep})
