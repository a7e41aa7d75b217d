"""`kernelmill explain`."""

from pathlib import Path

import click

from kernelmill.cli.options import lib_option
from kernelmill.profile.describe import described_calls
from kernelmill.space.dispatch import build_table
from kernelmill.space.explain import explain
from kernelmill.space.snapshot import load_snapshot


@click.command("explain", context_settings={"ignore_unknown_options": True})
@click.argument("operator")
@lib_option
@click.option("--target", metavar="T", help="Which of the library's targets; no such GPU need be present.")
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="[PROBLEM OPTIONS]")
def command(operator: str, lib: Path, target: str | None, words: tuple[str, ...]) -> None:
    """Say what would run for a problem, or why nothing would (exit status 1).

    The problem options are those of `kernelmill profile`.
    """
    snapshot, missed = load_snapshot(lib), False
    for name, call in described_calls(lib, operator, words, target):
        if snapshot.blueprints[operator].facts and not call.facts:
            click.echo(f"{operator}: the problem is empty, so nothing runs")
            continue
        missed |= build_table(snapshot.operator_space(operator, name)).select(call) is None
        click.echo(explain(snapshot, operator, name, call))
    raise SystemExit(1 if missed else 0)
