#!/usr/bin/env python3
"""Rewrites the end of docs/c-api.md with each shipped blueprint's arguments."""

from pathlib import Path

import click

from kernelmill.blueprint.load import load_blueprint
from kernelmill.blueprint.model import Blueprint
from kernelmill.paths import BLUEPRINTS
from kernelmill.render.c_interface import c_constants, c_members

PAGE = Path(__file__).parents[1] / "docs" / "c-api.md"
MARKER = "<!-- scripts/document_arguments.py writes the rest of this page from the blueprints. -->\n"


def section(blueprint: Blueprint) -> str:
    constants = {argument.name: c_constants(blueprint, argument) for argument in blueprint.arguments}
    rows = []
    for member in c_members(blueprint):
        declared = f"`{member.name}[{member.length}]`" if member.length else f"`{member.name}`"
        if member.name not in constants:
            rows[-1][0] += f", {declared}"  # a tensor's strides share its row
            continue
        named = ", ".join(f"`{constant}`" for constant in constants[member.name])
        rows.append([declared, f"`{member.c_type}`", f"{member.doc} {named}".strip().replace("|", "\\|")])
    lines = [
        f"### km_{blueprint.operator}_args",
        "",
        blueprint.summary,
        "",
        "| member | type | meaning |",
        "|---|---|---|",
    ]
    return "\n".join(["", *lines, *(f"| {' | '.join(row)} |" for row in rows), ""])


@click.command(help=__doc__)
@click.option("--check", is_flag=True, help="Change nothing, and exit 1 if the page is out of date.")
def main(check: bool) -> None:
    page = PAGE.read_text(encoding="utf-8")
    sections = (section(load_blueprint(path)) for path in sorted(BLUEPRINTS.glob("*.yaml")))
    current = page[: page.index(MARKER)] + MARKER + "".join(sections)
    if not check:
        PAGE.write_text(current, encoding="utf-8")
    elif current != page:
        raise click.ClickException(
            "docs/c-api.md is behind the blueprints; run scripts/document_arguments.py"
        )


if __name__ == "__main__":
    main()
