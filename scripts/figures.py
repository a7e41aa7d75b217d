"""A benchmark's figures beside their targets."""

import click


class Table:
    def __init__(self) -> None:
        self.missed = False

    def row(self, what: str, value: float, unit: str, at_most: float | None = None) -> None:
        verdict = "" if at_most is None else f"{'met' if value <= at_most else 'MISSED'}: at most {at_most:g}"
        self.missed |= "MISSED" in verdict
        click.echo(f"{what:<72}{value:>10.2f} {unit:<6} {verdict}")
