"""`kernelmill list`."""

import click

from kernelmill.build.selection import select_space
from kernelmill.cli.options import selection_options


@click.command("list")
@selection_options
def command(config: str, targets: tuple[str, ...], only: str | None) -> None:
    """Print one instance name a line, sorted. CONFIG is a path or a shipped config's name."""
    space = select_space(config, targets, only)
    for warning in space.warnings:
        click.echo(f"warning: {warning}", err=True)
    click.echo("\n".join(space.instances()))
