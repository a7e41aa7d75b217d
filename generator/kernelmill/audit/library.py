"""The counts of a built library's instances."""

import csv
import io
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, fields
from fnmatch import fnmatchcase
from pathlib import Path

from kernelmill.audit.counts import SIMDS_PER_CU, Counts, count
from kernelmill.blueprint.model import Target
from kernelmill.build.output.built import BuiltFolder
from kernelmill.build.scheduling.machine import capacity
from kernelmill.errors import InputError, unknown
from kernelmill.space.snapshot import Snapshot, load_snapshot

Row = dict[str, str | float | None]
FIGURES = ("waves", *(field.name for field in fields(Counts)), "registers", "spill_bytes", "lds_bytes")
COLUMNS = ("name", "kernel", "target", *FIGURES)


def _amd_targets(snapshot: Snapshot, name: str | None) -> dict[str, Target]:
    targets = snapshot.targets
    if name is not None and name not in targets:
        raise unknown(f"target of {snapshot.folder}:", name, targets)
    chosen = {name: targets[name]} if name else targets
    if amd := {name: each for name, each in chosen.items() if each.vendor == "amd" and not each.emulated}:
        return amd
    raise InputError(
        f"audit reads the assembly of AMD GPUs, and there is none for {', '.join(chosen)}; "
        "build with a target such as --target gfx942"
    )


def _row(assembly: str, built: dict[str, str], target: Target) -> Row:
    simds = SIMDS_PER_CU if target.matrix_unit == "mfma" else 2
    waves = int(built["occupancy"]) * int(built["threads"]) / target.wave_size / simds
    measured = {name: int(built[name]) for name in ("registers", "spill_bytes", "lds_bytes")}
    row = {**built, "waves": waves, **asdict(count(assembly, target)), **measured}
    return {column: row[column] for column in COLUMNS}


def _matches(name: str, pattern: str) -> bool:
    """As for `profile`, a pattern without a wildcard may be any part of the name."""
    return fnmatchcase(name, pattern if set(pattern) & set("*?[") else f"*{pattern}*")


def audit(lib: Path, target: str | None = None, patterns: Sequence[str] = ()) -> list[Row]:
    """A row for each instance whose name matches some pattern. Each is compiled again, to assembly."""
    snapshot, folder = load_snapshot(lib), BuiltFolder(lib)
    targets = _amd_targets(snapshot, target)
    chosen = [
        built
        for built in folder.rows
        if built["target"] in targets
        # A host function may launch any number of kernels.
        and not snapshot.blueprints[built["operator"]].kernels[built["kernel"]].host_function
        and any(_matches(built["name"], pattern) for pattern in patterns or ["*"])
    ]
    if not chosen:
        raise InputError(f"no device instance of {lib} matches {' or '.join(patterns) or 'the target'}")

    def audit_one(built: dict[str, str]) -> Row:
        return _row(folder.assembly(built["name"], built["target"]), built, targets[built["target"]])

    with ThreadPoolExecutor(capacity().cores) as pool:
        return list(pool.map(audit_one, chosen))


def cell(value: str | float | None) -> str:
    return "" if value is None else value if isinstance(value, str) else f"{round(value, 2):.10g}"


def as_csv(rows: Iterable[Row]) -> bytes:
    text = io.StringIO()
    cells = ([cell(row[column]) for column in COLUMNS] for row in rows)
    csv.writer(text, lineterminator="\n").writerows([COLUMNS, *cells])
    return text.getvalue().encode()


def is_audit_csv(path: Path) -> bool:
    header = as_csv([])
    with path.open("rb") as file:
        return file.read(len(header)) == header
