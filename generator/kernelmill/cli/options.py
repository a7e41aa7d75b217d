"""Arguments and options that several commands share, as decorators."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click


def _all_of(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> str | None:
    conditions = [condition for condition in given if condition.strip()]
    return " and ".join(f"({each})" if len(conditions) > 1 else each for each in conditions) or None


def selection_options(function: Callable[..., Any]) -> Callable[..., Any]:
    """CONFIG, --target and --only, passed as `config`, `targets` and `only`."""
    config = click.argument("config")
    targets = click.option(
        "--target", "targets", multiple=True, metavar="T", help="Replaces the config's targets; repeatable."
    )
    only = click.option(
        "--only",
        multiple=True,
        callback=_all_of,
        metavar="EXPR",
        help="Narrows the config, as in \"dtype == 'fp16'\"; repeatable.",
    )
    return config(targets(only(function)))


out_option = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where everything goes.  [default: build/<library>]",
)

lib_option = click.option(
    "--lib",
    required=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="The --out folder of a build.",
)
