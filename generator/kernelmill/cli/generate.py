"""`kernelmill generate`: the instance files alone, for reading or for another build system."""

from pathlib import Path

import click

from kernelmill.build.output.folder import locked
from kernelmill.build.request import output_folders
from kernelmill.build.selection import select_space
from kernelmill.cli.options import out_option, selection_options
from kernelmill.render.instances import instance_sources, write_instances


@click.command()
@selection_options
@out_option
def command(config: str, targets: tuple[str, ...], only: str | None, out: Path | None) -> None:
    """Render the instance files without compiling them.

    A file that would not change is left alone, and instances that CONFIG no longer has are removed.
    """
    space = select_space(config, targets, only)
    for warning in space.warnings:
        click.echo(f"warning: {warning}", err=True)
    sources = instance_sources(space.instances().values())
    out, folder = output_folders(config, out)
    with locked(out, lambda message: click.echo(message, err=True)):
        changed, removed = write_instances(sources, folder)
    click.echo(f"{len(sources)} instances in {folder}: {changed} written, {removed} removed")
