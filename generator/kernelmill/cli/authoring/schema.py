"""`kernelmill schema`."""

import json

import click

from kernelmill.space.config.schema import FORMATS, json_schema


@click.command("schema")
@click.argument("name", type=click.Choice(list(FORMATS)))
def command(name: str) -> None:
    """Print the JSON Schema of blueprints, library configs or tuning tables, for completion in an editor."""
    click.echo(json.dumps(json_schema(name), indent=2))
