"""What the commands that write or read profile CSVs share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

CSV_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

profiles_argument = click.argument("profiles", nargs=-1, required=True, type=CSV_FILE, metavar="CSV...")


def _fraction(context: click.Context, option: click.Parameter, percent: float) -> float:
    if not 0 <= percent <= 100:
        raise click.BadParameter("give a percentage from 0 to 100")
    return percent / 100


noise_option = click.option(
    "--noise",
    default=2.0,
    show_default=True,
    callback=_fraction,
    metavar="PERCENT",
    help="Times that differ by less are equal, however steady their repeats were.",
)


def csv_options(function: Callable[..., Any]) -> Callable[..., Any]:
    csv = click.option(
        "--csv", type=click.Path(dir_okay=False, path_type=Path), help="Adds the rows that it lacks."
    )
    overwrite = click.option("--overwrite", is_flag=True, help="Drop all rows that the CSV has.")
    return csv(overwrite(function))


def _ordinals(context: click.Context, parameter: click.Parameter, text: str | None) -> list[int]:
    return [click.IntRange(0, 1023)(part, parameter, context) for part in text.split(",")] if text else []


def placement_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """--target, and the members of a `Placement`."""
    target = click.option(
        "--target", metavar="T", help="Which of the library's targets.  [default: this machine's]"
    )
    devices = click.option(
        "--devices", callback=_ordinals, metavar="N,N", help="The GPUs to use.  [default: all]"
    )
    cluster = click.option(
        "--cluster", metavar="ADDRESS", help="Run on a Dask cluster's workers; `local` starts one."
    )
    timeout = click.option(
        "--timeout",
        type=click.FloatRange(0, 10**6, min_open=True),
        metavar="SECONDS",
        help="When an instance counts as hung.  [default: 60; 3600 on an emulator]",
    )
    return target(devices(cluster(timeout(function))))


def warn(text: str) -> None:
    click.echo(f"warning: {text}", err=True)
