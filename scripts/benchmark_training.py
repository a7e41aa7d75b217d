#!/usr/bin/env python3
"""Checks and times a build of scripts/kernels/training.yaml beside PyTorch, on real models' attention.

FlashAttention-3 is not run. On an H100 its recorded time is carried over, scaled by how PyTorch's faster
kernel compares with its own record. It exits 1 if a ratio misses its target.
"""

import statistics
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import click
import torch
from figures import Table
from kernels.contest import REPEATS, median_times, relative_error
from kernels.training import TABLE, Call, Recorded, Tensors, drawn

import kernelmill
from kernelmill.library.loader import Library

TOLERANCE = 0.01
# The geometric mean, and the lowest row. On drawn shapes each may fall by a tenth.
TARGETS = {"forward": (1.02, 0.92), "backward": (1.0, 0.9)}

Contenders = dict[str, Callable[[], object]]


def contenders(library: Library, tensors: Tensors, dropout: float) -> dict[str, Contenders]:
    """Those of the forward and of the backward. Each returns its results."""
    inputs, options = (tensors.q, tensors.k, tensors.v), tensors.options | {"dropout": dropout, "seed": 1}
    forward = library.fmha_fwd.prepare(*inputs, **options)
    deterministic = tensors.call.deterministic
    backward = library.fmha_bwd.prepare(
        tensors.do, *inputs, *forward.run(), deterministic=deterministic, **options
    )
    both: dict[str, Contenders] = {
        "forward": {"kernelmill": lambda: forward.run()[:1]},
        "backward": {"kernelmill": lambda: backward.run()[:3]},
    }
    leaves = [tensor.detach().requires_grad_() for tensor in inputs]
    for name, attend in tensors.peers(dropout).items():
        both["forward"][name] = lambda attend=attend: [attend(*inputs)]
        both["backward"][name] = partial(
            torch.autograd.grad, attend(*leaves), leaves, tensors.do, retain_graph=True
        )
    return both


def checked_contenders(library: Library, call: Call) -> dict[str, Contenders]:
    """Peers draw other dropout masks, so results are compared without dropout."""
    tensors = Tensors(call)
    both = contenders(library, tensors, 0.0)
    for way, (ours, peer, *_) in ((way, each.values()) for way, each in both.items()):
        if not (error := max(map(relative_error, ours(), peer()))) <= TOLERANCE:
            raise click.ClickException(f"the {way} of {call} has a relative error of {error:.3g}")
    return contenders(library, tensors, call.dropout) if call.dropout else both


def ratio(call: Call, way: str, each: Contenders, recorded: Recorded | None) -> float:
    """Prints a row, and returns the fastest peer's time over ours."""
    times = {name: 1000 * time for name, time in median_times(each, REPEATS["TFLOP/s"]).items()}
    ours = times.pop("kernelmill")
    if recorded and "H100" in torch.cuda.get_device_name():
        carried = {"FA3, carried over": recorded.flash3 * min(times.values()) / recorded.pytorch}
        times = carried if call.deterministic else times | carried
    peers = ", ".join(f"{name} {time:.0f}" for name, time in times.items())
    click.echo(f"{call!s:<52}{way:<9}{ours:>7.0f} µs {min(times.values()) / ours:>6.3f} x   {peers}")
    return min(times.values()) / ours


def judge(library: Library, calls: Iterable[Call], label: str, share: float, table: Table) -> None:
    ratios: dict[str, list[float]] = {way: [] for way in TARGETS}
    for call in calls:
        for way, each in checked_contenders(library, call).items():
            if way == "backward" or not call.deterministic:
                ratios[way].append(ratio(call, way, each, getattr(call, way)))
    for way, (mean, lowest) in TARGETS.items():
        table.row(f"{way}, {label}", statistics.geometric_mean(ratios[way]), "x", at_least=mean * share)
        table.row("  the lowest", min(ratios[way]), "x", at_least=lowest * share)


@click.command(help=__doc__)
@click.option("--lib", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--draw", "seed", type=int, help="Also time other sizes, drawn with this seed.")
def main(lib: Path, seed: int | None) -> None:
    torch.manual_seed(0)
    library, table = kernelmill.load(lib), Table()
    click.echo(
        f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}"
    )
    judge(library, TABLE, "the table", 1.0, table)
    if seed is not None:
        judge(library, drawn(seed), "drawn sizes, against PyTorch's kernels", 0.9, table)
    sys.exit(table.missed)


if __name__ == "__main__":
    main()
