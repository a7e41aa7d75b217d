"""`kernelmill audit`."""

from pathlib import Path

import click

from kernelmill.analyse.tables import Table, show
from kernelmill.audit.library import FIGURES, as_csv, audit, cell, is_audit_csv
from kernelmill.cli.options import lib_option
from kernelmill.errors import InputError, Location
from kernelmill.user_files import has_content, write_output


@click.command("audit")
@lib_option
@click.option("--target", metavar="T", help="One of the library's AMD targets.  [default: all of them]")
@click.option("--filter", "patterns", multiple=True, metavar="GLOB", help="Instances, by name; repeatable.")
@click.option("--csv", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE", help="Also as CSV.")
def command(lib: Path, target: str | None, patterns: tuple[str, ...], csv: Path | None) -> None:
    """Count what the hot loop of each AMD instance issues. It needs no GPU.

    Counts are for one wave and 524,288 matrix flops. They order variants, and predict no time.
    """
    if csv and has_content(csv) and not is_audit_csv(csv):
        raise InputError("is no CSV of `kernelmill audit`; give --csv another name", Location(str(csv)))
    rows = audit(lib, target, patterns)
    if csv:
        write_output(csv, as_csv(rows))
    for name in dict.fromkeys(row["target"] for row in rows):
        own = [row for row in rows if row["target"] == name]
        cells = [[cell(row[column]) for column in (*FIGURES, "name")] for row in own]
        spilling = frozenset(number for number, row in enumerate(own) if row["spill_bytes"])
        show(Table(str(name), [*(f">{figure}" for figure in FIGURES), "instance"], cells, spilling))
