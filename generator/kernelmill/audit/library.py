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
from kernelmill.errors import InputError, unknown
from kernelmill.space.snapshot import load_snapshot

Row = dict[str, str | float | None]
FIGURES = ("waves", *(field.name for field in fields(Counts)), "registers", "spill_bytes", "lds_bytes")
COLUMNS = ("name", "kernel", "target", *FIGURES)


def _amd_targets(lib: Path, name: str | None) -> dict[str, Target]:
    targets = load_snapshot(lib).targets
    if name is not None and name not in targets:
        raise unknown(f"target of {lib}:", name, targets)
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


def _assembly(lib: Path, built: dict[str, str], target: Target) -> str:
    import os
    import subprocess

    from kernelmill.build.compilers.flags import device_flags
    from kernelmill.build.compilers.toolchain import find_compiler
    from kernelmill.paths import INCLUDE

    compiler, folders = find_compiler(target), load_snapshot(lib).blueprints[built["operator"]].include_dirs
    argv = [*compiler.argv, *device_flags(target), *(f"-I{each}" for each in (INCLUDE, *folders))]
    argv += ["-S", str(lib / "instances" / f"{built['name']}.hip"), "-o", "-"]
    return subprocess.check_output(argv, env=os.environ | compiler.environment, text=True)


def audit(lib: Path, target: str | None = None, patterns: Sequence[str] = ()) -> list[Row]:
    """A row for each instance whose name matches some pattern. Each is compiled once more, to assembly."""
    targets = _amd_targets(lib, target)
    chosen = [
        built
        for built in csv.DictReader((lib / "manifest.csv").read_text().splitlines())
        if built["target"] in targets
        and built["registers"]  # a host function has none
        and any(fnmatchcase(built["name"], pattern) for pattern in patterns or ["*"])
    ]
    if not chosen:
        raise InputError(f"no instance of {lib} matches {' or '.join(patterns) or 'the target'}")

    def audit_one(built: dict[str, str]) -> Row:
        return _row(_assembly(lib, built, targets[built["target"]]), built, targets[built["target"]])

    with ThreadPoolExecutor(2) as pool:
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
