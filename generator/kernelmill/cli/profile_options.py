"""What the commands that read profile CSVs share."""

from pathlib import Path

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


def warn(text: str) -> None:
    click.echo(f"warning: {text}", err=True)
