"""Times built libraries against PyTorch's kernels on the GPU, all in one run."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path

import click
import pandas as pd
import torch
from kernels import attention, norm, products
from kernels.contest import Contest, median_times

import kernelmill
from kernelmill.library.loader import Library

SUITES: dict[str, Callable[[Library, str], Iterator[Contest]]] = {
    "fmha_fwd": attention.forward,
    "fmha_bwd": attention.backward,
    "decoding": attention.decoding,
    "norm": norm.norm,
    "gemm": products.gemm,
    "contraction": products.contraction,
}


def variants(library: Library, contest: Contest, every: bool) -> dict[str, list[str]]:
    """Dispatch's own choice, the first portable instance where that is another, and on request every one."""
    chosen, candidates = contest.call.select(), contest.call.candidates()
    found: dict[str, list[str]] = {"kernelmill": []}
    if any("_wgmma" in name for name in chosen):
        kernel = next(name for name in chosen if "_wgmma" in name).split("_bf16")[0]
        portable = [name for name in candidates if name.startswith(kernel + "_bf16") and "_wgmma" not in name]
        if portable:
            found["portable"] = portable[:1]
    return found | {name: [name] for name in candidates if every}


def measure(library: Library, contest: Contest, every: bool) -> dict[str, float]:
    contenders = dict(contest.peers)
    for label, instances in variants(library, contest, every).items():
        results = contest.call.result
        for tensor in results if isinstance(results, tuple) else [results]:
            if tensor is not None:
                tensor.fill_(torch.nan if tensor.is_floating_point() else 0)
        contest.call.run(instances)
        if (error := contest.error()) <= contest.tolerance:
            contenders[label] = partial(contest.call.run, instances)
        else:
            click.echo(f"WRONG: {label} on {contest.shape} has a relative error of {error:.3g}", err=True)
    return {label: contest.rate(label, time) for label, time in median_times(contenders).items()}


def summarise(rates: pd.DataFrame) -> None:
    for (suite, shapes), rows in rates.groupby(["suite", "shapes"], sort=False):
        rows = rows[~rows["contender"].str.contains("_")]
        table = rows.pivot_table(index=["shape", "unit"], columns="contender", values="rate", sort=False)
        click.echo(f"\n{suite}, {shapes} shapes\n{table.round().to_string()}")
        own = [label for label in ("kernelmill", "portable") if label in table]
        for label, peer in product(own, table.columns.difference(own)):
            ratios = (table[label].fillna(table[own[0]]) / table[peer]).to_numpy()
            mean = ratios.prod() ** (1 / len(ratios))
            click.echo(f"{label} / {peer}: geometric mean {mean:.3f}, lowest {ratios.min():.3f}")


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
def main(lib: Path, suites: list[str], shape_sets: list[str], every_instance: bool, csv: Path | None) -> None:
    torch.manual_seed(0)
    library, rows = kernelmill.load(lib), []
    click.echo(
        f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}"
    )
    for suite, shapes in product(suites, shape_sets):
        for contest in SUITES[suite](library, shapes):
            shared = {"suite": suite, "shapes": shapes, "shape": contest.shape, "unit": contest.unit}
            rates = measure(library, contest, every_instance)
            rows += [shared | {"contender": label, "rate": round(rate, 1)} for label, rate in rates.items()]
            if csv:
                pd.DataFrame(rows).to_csv(csv, index=False)
    summarise(pd.DataFrame(rows))


if __name__ == "__main__":
    main()
