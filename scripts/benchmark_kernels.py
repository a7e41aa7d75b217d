#!/usr/bin/env python3
"""Checks and times a build of scripts/kernels/library.yaml beside PyTorch's kernels, all in one run.

It exits 1 if a geometric mean of the ratios misses its target.
"""

import re
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path

import click
import pandas as pd
import torch
from figures import Table
from kernels import attention, norm, products
from kernels.contest import REPEATS, Contest, median_times
from kernels.plot import plot
from kernels.targets import by_shape, judge

import kernelmill
from kernelmill.library.loader import Library

FAST = re.compile("_(wgmma|tma|pingpong|resident|buffered)_")
SUITES: dict[str, Callable[[Library, str], Iterator[Contest]]] = {
    "fmha_fwd": attention.forward,
    "fmha_bwd": attention.backward,
    "decoding": attention.decoding,
    "norm": norm.norm,
    "gemm": products.gemm,
    "contraction": products.contraction,
}


def variants(contest: Contest, every: bool) -> dict[str, list[str]]:
    """Dispatch's own choice, its choice if there were no fast pipelines, and on request every instance."""
    candidates = contest.call.candidates()
    portable = [name for name in candidates if not FAST.search(name)]
    stand_ins = [
        next(name for name in portable if name.startswith(chosen.partition("bf16")[0] + "bf16"))
        for chosen in contest.call.select()
        if FAST.search(chosen)
    ]
    return {"kernelmill": [], "portable": stand_ins} | {name: [name] for name in candidates if every}


def measure(contest: Contest, every: bool) -> dict[str, float]:
    contenders = dict(contest.peers)
    for label, instances in variants(contest, every).items():
        results = contest.call.result
        for tensor in results if isinstance(results, tuple) else [results]:
            if tensor is not None:
                tensor.fill_(torch.nan if tensor.is_floating_point() else 0)
        contest.call.run(instances)
        if not (error := contest.error()) <= contest.tolerance:
            raise click.ClickException(f"{label} on {contest.shape} has a relative error of {error:.3g}")
        contenders[label] = partial(contest.call.run, instances)
    times = median_times(contenders, REPEATS[contest.unit])
    return {label: contest.rate(label, time) for label, time in times.items()}


@click.command(help=__doc__)
@click.option("--lib", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--suite", "suites", multiple=True, type=click.Choice(list(SUITES)), default=list(SUITES))
@click.option(
    "--shapes", "shape_sets", multiple=True, type=click.Choice(["baseline", "nearby"]), default=["baseline"]
)
@click.option(
    "--every-instance", is_flag=True, help="Also time each instance that serves the call, for the CSV."
)
@click.option("--csv", type=click.Path(path_type=Path))
@click.option("--plot", "picture", type=click.Path(path_type=Path), help="A picture of the baseline shapes.")
def main(
    lib: Path,
    suites: list[str],
    shape_sets: list[str],
    every_instance: bool,
    csv: Path | None,
    picture: Path | None,
) -> None:
    torch.manual_seed(0)
    library, device, parts = kernelmill.load(lib), torch.cuda.get_device_name(), []
    vendor = f"HIP {torch.version.hip}" if torch.version.hip else f"cuDNN {torch.backends.cudnn.version()}"
    click.echo(f"{device}, PyTorch {torch.__version__}, {vendor}")
    for suite, shapes in product(suites, shape_sets):
        part = pd.DataFrame(
            {
                "suite": suite,
                "shapes": shapes,
                "shape": contest.shape,
                "unit": contest.unit,
                "contender": label,
                "rate": round(rate, 1),
            }
            for contest in SUITES[suite](library, shapes)
            for label, rate in measure(contest, every_instance).items()
        )
        click.echo(f"\n{suite}, {shapes} shapes\n{by_shape(part).round().to_string()}\n")
        parts.append(part)
    rates, table = pd.concat(parts), Table()
    judge(rates, table)
    if csv:
        rates.to_csv(csv, index=False)
    if picture:
        plot(rates, device, picture)
    sys.exit(table.missed)


if __name__ == "__main__":
    main()
