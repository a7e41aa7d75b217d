"""`kernelmill profile`."""

from pathlib import Path
from typing import Any

import click

from kernelmill.build.scheduling.progress import visible_progress
from kernelmill.cli.options import lib_option
from kernelmill.profile.describe import open_problems
from kernelmill.profile.jobs import Choosing
from kernelmill.profile.rows import BAD_STATUSES
from kernelmill.profile.settings import SETTINGS
from kernelmill.profile.sweep import ProfileRequest, Sweep

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _ordinals(context: click.Context, parameter: click.Parameter, text: str | None) -> list[int]:
    return [click.IntRange(0, 1023)(part, parameter, context) for part in text.split(",")] if text else []


@click.command("profile", context_settings={"ignore_unknown_options": True})
@click.argument("operator")
@lib_option
@click.option("--csv", type=click.Path(dir_okay=False, path_type=Path), help="Adds the rows that it lacks.")
@click.option("--overwrite", is_flag=True, help="Start the CSV afresh instead of resuming it.")
@click.option("--options", "show_options", is_flag=True, help="List the operator's problem options.")
@click.option("--problems", "files", type=_FILE, multiple=True, help="A CSV or YAML file of problems.")
@click.option("--trace", "traces", type=_FILE, multiple=True, help="Take the problems from a trace.")
@click.option("--all", "every", is_flag=True, help="Run every instance that serves a problem.")
@click.option(
    "--nearest", is_flag=True, help="As --all, but only those that tuning could make dispatch pick."
)
@click.option("--filter", "--kernel", "include", multiple=True, metavar="GLOB", help="As --all, by name.")
@click.option("--exclude", multiple=True, metavar="GLOB", help="As --all, without these names.")
@click.option("--target", metavar="T", help="Which of the library's targets.  [default: this machine's]")
@click.option("--devices", callback=_ordinals, metavar="N,N", help="The GPUs to use.  [default: all]")
@click.option("--cluster", metavar="ADDRESS", help="Run on a Dask cluster's workers; `local` starts one.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 10**6, min_open=True),
    metavar="SECONDS",
    help="When an instance counts as hung.  [default: 60; 3600 on an emulator]",
)
@click.option(
    "--max-failures",
    type=click.IntRange(1),
    metavar="N",
    help="Give up an instance after N crashes or hangs.",
)
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="[PROBLEM OPTIONS]")
def command(
    show_options: bool, every: bool, nearest: bool, include: list[str], exclude: list[str], **given: Any
) -> None:
    """Verify and time an operator of a built library.

    A problem option with one dash, -s=1024, takes its value as typed. With two it sweeps a list or a range:
    --prec=fp16,bf16 or --m=1024:4096:256.
    """
    request = ProfileRequest(choosing=Choosing(every, nearest, include, exclude), **given)
    if show_options:
        options = open_problems(request.lib, request.operator, request.target).options.options
        for option in (*options, *SETTINGS):
            click.echo(f"{f'-{option.name}={option.default}':20} {option.help}")
        return
    sweep = Sweep(request, visible_progress())
    rows = sweep.run()

    from kernelmill.profile.summary import summary  # pandas is slow to import, and wrong input never needs it

    click.echo(summary(rows, sweep.labels))
    if request.csv:
        click.echo(f"rows: {request.csv}")
    raise SystemExit(1 if any(row["status"] in BAD_STATUSES for row in rows) else 0)
