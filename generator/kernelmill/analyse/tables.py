"""Tables of text, for the terminal and the page alike, and short names for problems."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import click
import numpy as np


@dataclass(frozen=True)
class Table:
    title: str
    columns: Sequence[str]  # a name that starts with > is of numbers
    rows: Sequence[Sequence[str]]
    flagged: frozenset[int] = frozenset()  # rows that deserve a look


def figure(value: float) -> str:
    """Four significant digits; empty where nothing was measured."""
    return "" if math.isnan(value) else np.format_float_positional(value, 4, fractional=False, trim="-")


def percent(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.1%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def printable(text: str) -> str:
    """A cell must not steer the terminal."""
    return "".join(character if character.isprintable() else "?" for character in text)


def show(table: Table, limit: int | None = None, err: bool = False) -> None:
    """No cell is wrapped or shortened, so that an instance's name can be copied."""
    if not table.rows:
        return
    rows = [
        [name.lstrip(">") for name in table.columns],
        *(map(printable, row) for row in table.rows[:limit]),
    ]
    cells = [list(row) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    click.secho(f"\n{table.title}", bold=True, err=err)
    for number, row in enumerate(cells):
        aligned = (
            cell.rjust(width) if name.startswith(">") else cell.ljust(width)
            for cell, width, name in zip(row, widths, table.columns, strict=True)
        )
        colour = "yellow" if number - 1 in table.flagged else None
        click.secho(f"  {'  '.join(aligned)}".rstrip(), dim=number == 0 or None, fg=colour, err=err)
    if more := len(table.rows) - len(cells) + 1:
        click.echo(f"  and {more:,} more", err=err)


def problem_labels(problems: Iterable[str]) -> tuple[dict[str, str], str]:
    """A label for each problem, from the options that tell them apart; and the options that all share.

    An option that always equals an earlier one is named once, with the shared ones. Labels are in the order
    of their values.
    """
    options = {text: dict(word.partition("=")[::2] for word in text.split()) for text in problems}
    names = list(dict.fromkeys(name for own in options.values() for name in own))
    varying: dict[tuple[str, ...], str] = {}
    shared = []
    for name in names:
        values = tuple(own.get(name, "") for own in options.values())
        if len(set(values)) == 1:
            shared.append(f"{name}={values[0]}")
        elif varying.setdefault(values, name) != name:
            shared.append(f"{name}={varying[values]}")

    def order(text: str) -> list[tuple[int, str]]:
        values = (options[text].get(name, "") for name in varying.values())
        return [(len(value) if value.isdigit() else 0, value) for value in values]

    labels = {
        text: " ".join(f"{name}={options[text].get(name, '')}" for name in varying.values())
        or "(one problem)"
        for text in sorted(options, key=order)
    }
    return labels, " ".join(shared)
