"""Adds new winners to a tuning table on disk. What the new rows say nothing of stays."""

import re
from collections.abc import Collection, Iterator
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
    Measured,
    TunedCalls,
    TunedKernel,
    TuningTable,
    read_tuning_table,
    tuning_table_text,
)
from kernelmill.user_files import exclusive, has_content, write_output


class _Winner(NamedTuple):
    traits: frozenset[tuple[str, Value]]
    sizes: dict[str, int]
    instance: str
    source: str

    @property
    def point(self) -> frozenset[tuple[str, int]]:
        return frozenset((name, log_size(size)) for name, size in self.sizes.items())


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
        fresh = list(_winners(new[name])) if name in new else []
        kept = _survivors(before, fresh, wrong)
        if name in new:
            keep = _keep(before, new[name], kept, set(tuned.rows["instance"]))
            kernels[name] = _kernel(new[name], [*kept, *fresh], keep)
        else:
            kernels[name] = _kernel(before, kept, before.keep)
        if kept:
            stale = sum(winner.source != new[name].source for winner in kept) if name in new else 0
            age = f", {stale:,} of them from other source, which the build warns of" if stale else ""
            remarks.append(f"Kept from the table: {counted(len(kept), 'winner')} of {name}{age}.")
    return tuned.table.model_copy(update={"kernels": kernels}), remarks


def _winners(kernel: TunedKernel) -> Iterator[_Winner]:
    for calls in kernel.calls:
        for line in calls.winners:
            for shape in line.shapes(line.sizes):
                sizes = dict(zip(line.sizes, shape, strict=True))
                yield _Winner(
                    frozenset(calls.traits.items()), sizes, line.instance, line.source or kernel.source
                )


def _survivors(before: TunedKernel, fresh: list[_Winner], wrong: Collection[str]) -> list[_Winner]:
    """An old winner goes if it has proved faulty, or if a new one at its point holds for all its calls."""
    traits_at: dict[object, list[frozenset[tuple[str, Value]]]] = {}
    for winner in fresh:
        traits_at.setdefault(winner.point, []).append(winner.traits)
    return [
        old
        for old in _winners(before)
        if old.instance not in wrong and not any(new <= old.traits for new in traits_at.get(old.point, ()))
    ]


def _keep(before: TunedKernel, new: TunedKernel, kept: list[_Winner], judged: set[str]) -> list[str] | None:
    """A build with a `keep` list leaves other winners out, so the list must hold those of both tables."""
    unjudged = set(before.keep or ()) - judged
    if new.keep is None and (before.keep is None or not (kept or unjudged)):
        return None
    now = new.keep or [winner.instance for winner in _winners(new)]
    return sorted({*unjudged, *now, *(winner.instance for winner in kept)})


def _kernel(like: TunedKernel, winners: list[_Winner], keep: list[str] | None) -> TunedKernel:
    """The kernel's source is an older one for as long as any winner's is, so that the build warns."""
    source = next((winner.source for winner in winners if winner.source != like.source), like.source)
    groups: dict[tuple[frozenset[tuple[str, Value]], tuple[str, ...]], list[Measured]] = {}
    for traits, sizes, instance, own_source in winners:
        line = Measured.model_construct(
            sizes={name: [size] for name, size in sizes.items()},
            instance=instance,
            source=None if own_source == source else own_source,
        )
        groups.setdefault((traits, tuple(sizes)), []).append(line)
    calls = [
        TunedCalls.model_construct(traits=dict(sorted(t)), winners=own) for (t, _), own in groups.items()
    ]
    return like.model_copy(update={"source": source, "calls": calls, "keep": keep})
