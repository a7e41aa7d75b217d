#!/usr/bin/env python3
"""Checks and times the products of real models beside PyTorch's, through dispatch, all in one run.

It needs a build of scripts/kernels/products.yaml, and exits 1 if a target is missed.
"""

import random
import statistics
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click
import torch
from figures import Table
from kernels import contest

import kernelmill
from kernelmill.library.loader import Library

FP8 = torch.float8_e4m3fn
REPEATS = 25
TOLERANCE = 0.01
DRAWN_SHARE = 0.9  # of each target, for sizes drawn at random


class Row(NamedTuple):
    m: int
    n: int
    k: int
    layouts: str = "rc"  # of A and B: r for row-major, c for column-major
    fp8: bool = False


class Pair(NamedTuple):
    ours: Callable[[], torch.Tensor]
    peer: Callable[[], torch.Tensor]


def matrix(rows: int, cols: int, layout: str, dtype: torch.dtype = torch.bfloat16) -> torch.Tensor:
    if layout == "c":
        return matrix(cols, rows, "r", dtype).T
    if dtype == torch.int8:
        return torch.randint(-127, 128, (rows, cols), device="cuda", dtype=dtype)
    return contest.random(rows, cols).to(dtype)


def operands(row: Row, dtype: torch.dtype) -> tuple[torch.Tensor, torch.Tensor]:
    return matrix(row.m, row.k, row.layouts[0], dtype), matrix(row.k, row.n, row.layouts[1], dtype)


def scales(*shape: int) -> torch.Tensor:
    return 0.5 + torch.rand(*shape, device="cuda")


def plain(library: Library, row: Row) -> Pair:
    a, b = operands(row, FP8 if row.fp8 else torch.bfloat16)
    one = torch.ones((), device="cuda")
    scaled_mm = partial(torch._scaled_mm, a, b, one, one, out_dtype=torch.bfloat16)
    return Pair(library.gemm.prepare(a, b).run, scaled_mm if row.fp8 else partial(torch.mm, a, b))


def scaled_fp8(library: Library, row: Row) -> Pair:
    inputs = (*operands(row, FP8), scales(row.m, 1), scales(1, row.n))
    return Pair(
        library.gemm.prepare(*inputs).run, partial(torch._scaled_mm, *inputs, out_dtype=torch.bfloat16)
    )


@torch.compile(dynamic=False)
def int8_in_torch(
    a: torch.Tensor, b: torch.Tensor, scale_a: torch.Tensor, scale_b: torch.Tensor
) -> torch.Tensor:
    return (torch._int_mm(a, b) * scale_a * scale_b).to(torch.bfloat16)


def scaled_int8(library: Library, row: Row) -> Pair:
    inputs = (*operands(row, torch.int8), scales(row.m, 1), scales(1, row.n))
    return Pair(library.gemm.prepare(*inputs).run, partial(int8_in_torch, *inputs))


@torch.compile(dynamic=False)
def layer_in_torch(
    a: torch.Tensor, b: torch.Tensor, gamma: torch.Tensor, weight: torch.Tensor, scale_b: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    x = a.float() + b.float()
    y = x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-5) * gamma.float()
    scale_a = y.abs().amax(-1, keepdim=True) / torch.finfo(FP8).max
    return torch._scaled_mm((y / scale_a).to(FP8), weight, scale_a, scale_b, out_dtype=a.dtype), x.to(a.dtype)


def norm_then_fp8(library: Library, row: Row) -> Pair:
    inputs = (contest.random(row.m, row.k), contest.random(row.m, row.k), contest.random(row.k))
    weight, scale_b = matrix(row.k, row.n, "c", FP8), scales(1, row.n)
    norm = library.add_rmsnorm2d_rdquant.prepare(*inputs, quant="fp8", save_x=True)
    product = library.gemm.prepare(norm.result[0], weight, norm.result[1], scale_b)

    def ours() -> torch.Tensor:
        norm.run()
        result: torch.Tensor = product.run()
        return result

    return Pair(ours, lambda: layer_in_torch(*inputs, weight, scale_b)[0])


class Suite(NamedTuple):
    make: Callable[[Library, Row], Pair]
    rows: list[Row]
    mean: float
    lowest: float | None = None


PRODUCTS = [
    Row(8192, 14336, 4096),
    Row(8192, 4096, 14336, "rr"),
    Row(14336, 4096, 8192, "cr"),
    Row(768, 768, 32768, "cr"),
    Row(1, 14336, 4096),
    Row(64, 4096, 14336),
    Row(300, 6144, 4096),
    Row(8192, 14336, 4096, fp8=True),
]
SUITES = {
    "products": Suite(plain, PRODUCTS, 1.0, lowest=0.92),
    "fp8": Suite(scaled_fp8, [Row(m, 14336, 4096) for m in (16, 256, 8192)], 1.0, lowest=0.92),
    "int8": Suite(scaled_int8, [Row(m, 14336, 4096) for m in (32, 256, 8192)], 1.1),
    "norm-fp8": Suite(norm_then_fp8, [Row(8192, 14336, 4096)], 1.0),
}


def drawn(rows: list[Row], count: int, generator: random.Random) -> Iterator[Row]:
    """Each size is from half to twice a row's. torch._int_mm takes no m below 17."""

    def near(size: int, multiple: int, least: int = 1) -> int:
        return max(least, round(size * 2 ** generator.uniform(-1, 1) / multiple) * multiple)

    for row in rows * count:
        m = near(row.m, 8 if row.layouts[0] == "c" else 1, min(row.m, 17))
        yield row._replace(m=m, n=near(row.n, 64), k=near(row.k, 64))


def speed_ratio(pair: Pair, row: Row) -> float:
    if not (error := contest.relative_error(pair.ours(), pair.peer())) <= TOLERANCE:
        raise click.ClickException(f"{row} has a relative error of {error:.3g}")
    times = contest.median_times({"ours": pair.ours, "peer": pair.peer}, REPEATS)
    name = f"{row.m} x {row.n} x {row.k} {row.layouts}{' fp8' * row.fp8}"
    ratio = times["peer"] / times["ours"]
    click.echo(
        f"  {name:<28}{1e3 * times['ours']:8.1f} µs, PyTorch {1e3 * times['peer']:8.1f} µs: {ratio:.3f}"
    )
    return ratio


def fp8_error_ratio(library: Library) -> float:
    """With fp16 results, whose rounding hides less of the sums' error than bf16's."""
    (a, b), one = operands(Row(1024, 4096, 14336), FP8), torch.ones((), device="cuda")
    exact = a.double() @ b.double()
    results = (
        library.gemm(a, b, out_dtype="fp16"),
        torch._scaled_mm(a, b, one, one, out_dtype=torch.float16),
    )
    ours, peer = (float((each.double() - exact).norm()) for each in results)
    return ours / peer


@click.command(help=__doc__)
@click.option("--lib", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--suite", "suites", multiple=True, type=click.Choice(list(SUITES)), default=list(SUITES))
@click.option("--draws", default=2, show_default=True, help="Random sizes for each row.")
@click.option("--seed", default=0, show_default=True)
def main(lib: Path, suites: list[str], draws: int, seed: int) -> None:
    torch.manual_seed(seed)
    # Past its limit of shapes, torch.compile would run the peers uncompiled.
    torch._dynamo.config.recompile_limit = 3 * (draws + 1) + 1
    library, table = kernelmill.load(lib), Table()
    click.echo(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    for name in suites:
        suite = SUITES[name]
        others = list(drawn(suite.rows, draws, random.Random(f"{name} {seed}")))
        for title, rows, share in ((name, suite.rows, 1.0), (f"{name}, drawn", others, DRAWN_SHARE)):
            if ratios := [speed_ratio(suite.make(library, row), row) for row in rows]:
                table.row(title, statistics.geometric_mean(ratios), "x", at_least=suite.mean * share)
                if suite.lowest:
                    table.row("  the lowest", min(ratios), "x", at_least=suite.lowest * share)
    if "fp8" in suites:
        table.row("fp8's error over cuBLAS's", fp8_error_ratio(library), "x", at_most=1.1)
    sys.exit(table.missed)


if __name__ == "__main__":
    main()
