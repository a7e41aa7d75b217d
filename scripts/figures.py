"""A benchmark's figures beside their targets."""

import click


class Table:
    def __init__(self) -> None:
        self.missed = False

    def row(
        self, what: str, value: float, unit: str, at_most: float | None = None, at_least: float | None = None
    ) -> None:
        verdict = ""
        if at_most is not None:
            verdict = f"{'met' if value <= at_most else 'MISSED'}: at most {at_most:g}"
        if at_least is not None:
            verdict = f"{'met' if value >= at_least else 'MISSED'}: at least {at_least:g}"
        self.missed |= "MISSED" in verdict
        click.echo(f"{what:<72}{value:>10.{3 if unit == 'x' else 2}f} {unit:<6} {verdict}")
