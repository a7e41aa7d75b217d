"""`kernelmill cmake`."""

import json
from pathlib import Path

import click

from kernelmill import build_systems


@click.command("cmake")
@click.option(
    "--describe", "config", metavar="CONFIG", help="Print, as JSON, what the module needs of a config."
)
def command(config: str | None) -> None:
    """Print the path of the CMake module that defines kernelmill_add_library."""
    if config is None:
        click.echo(Path(build_systems.__file__).with_name("kernelmill.cmake"))
        return
    from kernelmill.render.package import library_names
    from kernelmill.space.config.load import load_config

    loaded = load_config(config)
    sources = [str(path.absolute()) for path in loaded.sources]
    soname = library_names(loaded).soname
    click.echo(json.dumps({"version": 1, "name": loaded.name, "soname": soname, "sources": sources}))
