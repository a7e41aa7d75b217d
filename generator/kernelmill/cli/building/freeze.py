"""`kernelmill freeze`."""

import json
import shlex
from pathlib import Path

import click

from kernelmill.errors import InputError
from kernelmill.on_demand.configs import traced_config
from kernelmill.on_demand.store import built_calls, store_folder


@click.command("freeze")
@click.argument("config", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--overwrite", is_flag=True, help="Replace CONFIG and its trace.")
def command(config: Path, overwrite: bool) -> None:
    """Write a library config that holds all that Python calls have built on demand.

    The calls go into a trace beside CONFIG. A program that uses the library built from it never compiles.
    """
    calls, trace = built_calls(), config.with_name(f"{config.name}.trace")
    if not calls:
        raise InputError(f"nothing has been built on demand in {store_folder()}; run the program first")
    for path in (config, trace):
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists; give another name, or --overwrite")
    targets, operators = ({call[key] for call in calls} for key in ("target", "operator"))
    trace.write_text("".join(json.dumps(call) + "\n" for call in calls), encoding="utf-8")
    config.write_text(traced_config(targets, operators, trace.name), encoding="utf-8")
    click.echo(f"{config}: {len(calls)} kinds of call of {', '.join(sorted(operators))}")
    click.echo(f"\nNext:\n  kernelmill build {shlex.quote(str(config))} --out kernels", err=True)
