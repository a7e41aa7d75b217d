#!/usr/bin/env python3
"""Rewrites the end of docs/problem-options.md with the profiler's options for each shipped operator."""

from collections.abc import Iterable
from pathlib import Path

import click

from kernelmill.library.modules import operator_module
from kernelmill.profile import ForeignOption, Option
from kernelmill.profile.settings import FOREIGN_SETTINGS, SETTINGS
from kernelmill.space.config.load import load_config

PAGE = Path(__file__).parents[1] / "docs" / "problem-options.md"
MARKER = "<!-- scripts/document_options.py writes the rest of this page from the operators' Python. -->\n"


def table(header: list[str], rows: list[list[str]]) -> list[str]:
    lines = (f"| {' | '.join(cell.replace('|', '&#124;') for cell in row)} |" for row in (header, *rows))
    return ["", next(lines), "|---" * len(header) + "|", *lines] if rows else []


def taken_values(option: ForeignOption) -> str:
    def described(value: str, sets: Iterable[tuple[str, str]]) -> str:
        return (f"`{value}`" if value else "empty") + "".join(f" (as `-{n}={v}`)" for n, v in sets)

    return ", ".join(described(value, sets.items()) for value, sets in (option.meanings or {}).items())


def section(title: str, options: Iterable[Option], foreign: Iterable[ForeignOption]) -> list[str]:
    names = {option: (option.name, *option.aliases) for option in options}
    own = [[", ".join(f"`-{name}`" for name in names[o]), f"`{o.default}`", o.help] for o in names]
    shared: dict[tuple[str, str], list[str]] = {}
    for option in foreign:
        if not any(option.name in each for each in names.values()):
            cells = (
                (taken_values(option), option.feature)
                if option.meanings
                else ("any", f"nothing: {option.feature}")
            )
            shared.setdefault(cells, []).append(f"`-{option.name}`")
    others = [[", ".join(group), *cells] for cells, group in shared.items()]
    return [
        "",
        f"## {title}",
        *table(["option", "default", "meaning"], own),
        *table(["CK's option", "values that are taken", "what is lacking"], others),
    ]


@click.command(help=__doc__)
@click.option("--check", is_flag=True, help="Change nothing, and exit 1 if the page is out of date.")
def main(check: bool) -> None:
    lines = section("Every operator", SETTINGS, FOREIGN_SETTINGS)
    for name, operator in sorted(load_config("full").operators.items()):
        module = operator_module(operator.blueprint)
        lines += section(f"`{name}`", module.OPTIONS, getattr(module, "FOREIGN_OPTIONS", ()))
    page = PAGE.read_text(encoding="utf-8")
    current = page[: page.index(MARKER)] + MARKER + "\n".join(lines) + "\n"
    if not check:
        PAGE.write_text(current, encoding="utf-8")
    elif current != page:
        raise click.ClickException("docs/problem-options.md is out of date; run scripts/document_options.py")


if __name__ == "__main__":
    main()
