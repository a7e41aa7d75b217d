"""`kernelmill verify`."""

from pathlib import Path
from typing import Any

import click

from kernelmill.build.scheduling.progress import visible_progress
from kernelmill.cli.measuring.options import csv_options, placement_options
from kernelmill.cli.options import lib_option
from kernelmill.errors import InputError
from kernelmill.library.loader import Library
from kernelmill.profile.describe import open_library
from kernelmill.profile.jobs import Choosing
from kernelmill.profile.problems import Problems
from kernelmill.profile.reach import Reach
from kernelmill.profile.settings import EVERY_ELEMENT, take_settings
from kernelmill.profile.sweep import Placement, Sweep, run_sweeps

_NEEDED = {
    "OPTIONS": "the options of a problem",
    "inputs": "a problem's arrays",
    "checks": "the right answer",
    "from_traits": "a small problem for an instance's traits and facts",
}


@click.command("verify")
@lib_option
@click.option("--filter", "include", multiple=True, metavar="GLOB", help="Only these names; repeatable.")
@click.option("--exclude", multiple=True, metavar="GLOB", help="Without these names; repeatable.")
@csv_options
@placement_options
def command(
    lib: Path,
    include: list[str],
    exclude: list[str],
    csv: Path | None,
    overwrite: bool,
    target: str | None,
    **placement: Any,
) -> None:
    """Run every instance of a built library once, on a small call, and compare it with the reference.

    The exit status is 0 only if every instance passed.
    """
    library = open_library(lib, target)
    chosen = _chosen_instances(library, Choosing(include=include, exclude=exclude))
    _check_verifiable(library, list(chosen))
    sweeps = []
    for operator, names in chosen.items():
        problems = Problems(library.operator(operator), library.current_target())
        settings = take_settings({"v": [EVERY_ELEMENT], "repeat": [0]}, problems.target)
        sweeps.append(Sweep("verify", problems, Reach(problems).jobs(names), settings))
    results = run_sweeps(sweeps, csv, overwrite, Placement(**placement), visible_progress())

    from kernelmill.profile.summary import summary  # pandas is slow to import, and wrong input never needs it

    for rows in results:
        click.echo(summary(rows))
    passed = sum(row["status"] == "passed" for rows in results for row in rows)
    total = sum(map(len, chosen.values()))
    click.echo(f"{passed:,} of {total:,} instances passed" + (f"; rows: {csv}" if csv else ""))
    raise SystemExit(0 if passed == total else 1)


def _chosen_instances(library: Library, choosing: Choosing) -> dict[str, list[str]]:
    """Their names, by operator."""
    target = library.current_target().name
    built = {
        operator: [instance.name for instance in library.snapshot.operator_space(operator, target).instances]
        for operator in library.operators
    }
    choosing.check_patterns([name for names in built.values() for name in names], target)
    chosen = {operator: list(filter(choosing.allows, names)) for operator, names in built.items()}
    if not any(chosen.values()):
        raise InputError(f"no instance of {target} is left to verify")
    return {operator: names for operator, names in chosen.items() if names}


def _check_verifiable(library: Library, operators: list[str]) -> None:
    faults = []
    for name in operators:
        if (path := library.snapshot.blueprints[name].python) is None:
            faults.append(f"{name}: its blueprint names no `python` file")
            continue
        module = library.operator(name).module
        faults += [
            f"{name}: {path.name} lacks {n}, {what}" for n, what in _NEEDED.items() if not hasattr(module, n)
        ]
    if faults:
        fix = "Add them as `kernelmill new` shows and build again, or leave the operator out with --exclude"
        raise InputError("\n  ".join(["not every operator can be verified", *faults, fix]))
