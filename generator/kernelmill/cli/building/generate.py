"""`kernelmill generate`: the instance files alone, for reading or for another build system."""

from pathlib import Path

import click

from kernelmill.build.generate import generate
from kernelmill.build.request import output_folders
from kernelmill.build.selection import select_space
from kernelmill.cli.options import out_option, selection_options


@click.command()
@selection_options
@out_option
def command(config: str, targets: tuple[str, ...], only: str | None, out: Path | None) -> None:
    """Render the instance files, and list in compile_commands.json the commands that compile them.

    A file that would not change is left alone, and instances that CONFIG no longer has are removed.
    """
    space = select_space(config, targets, only)
    for warning in space.warnings:
        click.echo(f"warning: {warning}", err=True)
    out, folder = output_folders(config, out)
    changed, removed = generate(space, out, folder, lambda message: click.echo(message, err=True))
    click.echo(f"{len(space.instances())} instances in {folder}: {changed} written, {removed} removed")
