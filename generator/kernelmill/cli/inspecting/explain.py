"""`kernelmill explain`."""

from pathlib import Path

import click

from kernelmill.cli.options import lib_option
from kernelmill.errors import NoInstanceError
from kernelmill.profile.describe import described_calls
from kernelmill.space.explain import explain_costs


@click.command("explain", context_settings={"ignore_unknown_options": True})
@click.argument("operator")
@lib_option
@click.option("--target", metavar="T", help="Which of the library's targets; no such GPU need be present.")
@click.option("--costs", is_flag=True, help="Also list the candidates that compete, with their costs.")
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="[PROBLEM OPTIONS]")
def command(operator: str, lib: Path, target: str | None, costs: bool, words: tuple[str, ...]) -> None:
    """Say what would run for a problem, or why nothing would (exit status 1).

    The problem options are those of `kernelmill profile`.
    """
    missed, calls = False, described_calls(lib, operator, words, target)
    for options, prepared, call in calls:
        if len(calls) > 1:
            click.echo(f"{options}:")
        if prepared.operator.blueprint.facts and not call.facts:
            click.echo(f"{operator}: the problem is empty, so nothing runs")
            continue
        try:
            prepared.select()
            click.echo(prepared.explain())
            if costs:
                space = prepared.operator.library.snapshot.operator_space(
                    operator, prepared.memory.target.name
                )
                click.echo(explain_costs(space, call))
        except NoInstanceError as miss:
            missed = True
            click.echo(miss)
    raise SystemExit(1 if missed else 0)
