"""`kernelmill new`."""

import shlex
from pathlib import Path

import click

from kernelmill.new.write import write_project


@click.command("new")
@click.argument("folder", metavar="NAME", type=click.Path(path_type=Path))
@click.option("--from", "parent", metavar="OPERATOR", help="Write a variant of this shipped operator.")
def command(folder: Path, parent: str | None) -> None:
    """Write a small working operator into the new folder NAME. Its library config is NAME/library.yaml.

    NAME may be a path, whose last part names the operator.
    """
    for path in write_project(folder, parent):
        click.echo(path)
    config, out = (shlex.quote(str(folder / name)) for name in ("library.yaml", "build"))
    click.echo(f"\nNext:\n  kernelmill build {config} --out {out}\n  kernelmill verify --lib {out}", err=True)
