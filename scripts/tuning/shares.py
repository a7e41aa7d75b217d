#!/usr/bin/env python3
"""Dispatch's speed as a share of the best built instance's, from the rows of `profile --all`.

The library that was profiled has the table. The pick with no table follows from the same rows: it is the one
that costs least of those that compete. Exits 1 if a figure over all operators misses its target.
"""

import sys
from pathlib import Path

import click
import pandas as pd

from kernelmill.analyse.reader import read_profiles
from kernelmill.analyse.timings import geometric_mean, timings

TARGETS = {"no table": (0.94, 0.75), "the table": (0.98, 0.88)}  # geometric mean, at worst


def shares(rows: pd.DataFrame) -> pd.DataFrame:
    problem = ["operator", "problem"]
    rows = rows.assign(total=[sum(time for _, time in parts) for parts in rows["cost"]])
    untuned = rows[rows["competes"] & rows["tunable"]].sort_values(["total", "default"])
    picks = {"no table": untuned, "the table": rows[rows["dispatched"]]}
    best = rows.groupby(problem)["time_ms"].min()
    return pd.DataFrame({name: best / own.groupby(problem)["time_ms"].first() for name, own in picks.items()})


@click.command(help=__doc__)
@click.argument("profiles", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def main(profiles: list[Path]) -> None:
    found = shares(timings(read_profiles(profiles, click.echo), ("passed", "not_verified")))
    click.echo(f"{'':24}shapes" + "".join(f"{name:>12}    at worst" for name in TARGETS))
    for operator, own in [*found.groupby(level="operator"), ("all", found)]:
        figures = (f"{geometric_mean(own[name]):12.1%}{own[name].min():12.1%}" for name in TARGETS)
        click.echo(f"{operator!s:24}{len(own):6}{''.join(figures)}")
    missed = False
    for name, (mean, worst) in TARGETS.items():
        below = found[name][~(found[name] >= worst)].sort_values()
        missed |= len(below) > 0 or not geometric_mean(found[name]) >= mean
        click.echo(f"with {name}, the targets are {mean:.0%} and {worst:.0%}; {len(below)} shapes are below")
        for call, share in below.head().items():
            click.echo(f"  {share:.1%} {call}")
    sys.exit(missed)


if __name__ == "__main__":
    main()
