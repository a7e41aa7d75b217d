"""`kernelmill profile`."""

from pathlib import Path
from typing import Any

import click

from kernelmill.build.scheduling.progress import visible_progress
from kernelmill.cli.measuring.options import csv_options, placement_options
from kernelmill.cli.options import lib_option
from kernelmill.profile.columns import BAD_STATUSES
from kernelmill.profile.describe import open_problems
from kernelmill.profile.jobs import Choosing, Planner
from kernelmill.profile.problems import problem_text
from kernelmill.profile.settings import SETTINGS
from kernelmill.profile.sweep import Placement, Sweep, run_sweeps
from kernelmill.user_files import refuse_input_as_output

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command("profile", context_settings={"ignore_unknown_options": True})
@click.argument("operator")
@lib_option
@csv_options
@click.option("--options", "show_options", is_flag=True, help="List the operator's problem options.")
@click.option("--problems", "files", type=_FILE, multiple=True, help="A CSV or YAML file of problems.")
@click.option("--trace", "traces", type=_FILE, multiple=True, help="Take the problems from a trace.")
@click.option("--all", "every", is_flag=True, help="Run every instance that serves a problem.")
@click.option(
    "--nearest", is_flag=True, help="As --all, but only those that tuning could make dispatch pick."
)
@click.option("--filter", "--kernel", "include", multiple=True, metavar="GLOB", help="As --all, by name.")
@click.option("--exclude", multiple=True, metavar="GLOB", help="As --all, without these names.")
@placement_options
@click.option(
    "--max-failures",
    type=click.IntRange(1),
    metavar="N",
    help="Give up an instance after N crashes or hangs.",
)
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="[PROBLEM OPTIONS]")
def command(
    operator: str,
    lib: Path,
    csv: Path | None,
    overwrite: bool,
    show_options: bool,
    files: list[Path],
    traces: list[Path],
    every: bool,
    nearest: bool,
    include: list[str],
    exclude: list[str],
    target: str | None,
    words: list[str],
    **placement: Any,
) -> None:
    """Verify and time an operator of a built library.

    A problem option with one dash, -s=1024, takes its value as typed. With two it sweeps a list or a range:
    --prec=fp16,bf16 or --m=1024:4096:256.
    """
    problems = open_problems(lib, operator, target)
    if show_options:
        for option in (*problems.options.options, *SETTINGS):
            click.echo(f"{f'-{option.name}={option.default}':20} {option.help}")
        return
    if csv:
        refuse_input_as_output(csv, "--csv", [*files, *traces])
    found, settings = problems.read(words, files, traces)
    planner = Planner(problems, Choosing(every, nearest, include, exclude))
    sweep = Sweep("profile", problems, [planner.job(problem) for problem in found], settings)
    (rows,) = run_sweeps([sweep], csv, overwrite, Placement(**placement), visible_progress())

    from kernelmill.profile.summary import summary  # pandas is slow to import, and wrong input never needs it

    click.echo(summary(rows, map(problem_text, found)))
    if csv:
        click.echo(f"rows: {csv}")
    raise SystemExit(1 if any(row["status"] in BAD_STATUSES for row in rows) else 0)
