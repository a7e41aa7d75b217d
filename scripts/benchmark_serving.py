#!/usr/bin/env python3
"""Checks and times an inference server's calls on a build of scripts/kernels/serving.yaml, in one run.

It exits 1 if a figure misses its target.
"""

import random
import statistics
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import click
import pandas as pd
import torch
from figures import Table
from kernels.contest import median_times
from kernels.serving import Batch, Cache

import kernelmill
from kernelmill.library.loader import Library

REPEATS = 31


class Row(NamedTuple):
    name: str
    batch: Batch
    # FlashAttention-3's time, and that of the fastest PyTorch peer in the same run, on an H100 80GB HBM3.
    carried: tuple[float, float | None] | None = None


def even(
    batch: int, heads: tuple[int, int], queries: int, keys: int, page_size: int, dim: int = 128
) -> Batch:
    return Batch((queries,) * batch, (keys,) * batch, heads, page_size, dim)


TABLE = [
    Row("decoding", even(64, (32, 8), 1, 4096, 16), (377, 364)),
    Row("decoding", even(4, (32, 8), 1, 32768, 256), (198, 193)),
    Row("decoding", even(32, (64, 4), 1, 8192, 16), (202, 189)),
    Row("speculative decoding", even(16, (32, 8), 5, 8192, 16), (200, 785)),
    Row("chunked prefill", even(1, (32, 8), 2048, 16384, 16), (816, 1518)),
    Row("a short chunk", even(2, (32, 8), 32, 32768, 64), (116, 237)),
    Row("an uneven batch", Batch((1,) * 64, (32768,) + (512,) * 63, (32, 8), 0, 128), (118, None)),
]
MIXED = Batch((1024,) + (1,) * 63, (4096,) * 64, (32, 8), 16, 128)


def drawn(seed: int) -> Iterator[Row]:
    """Two rows of each of the table's kinds, with about as many bytes of keys."""
    draw = random.Random(seed)
    kinds = {"decoding": (1, 1), "speculative decoding": (2, 8), "a short chunk": (9, 128)}
    for name in [*kinds, "chunked prefill", "an uneven batch"] * 2:
        heads = draw.choice([(32, 8), (28, 4), (64, 8), (40, 8), (16, 2), (32, 4), (24, 8), (16, 16)])
        page_size, dim = draw.choice([16, 16, 32, 48, 64, 128, 256]), draw.choice([64, 128])
        all_keys = draw.randint(200, 800) * 2**20 // (4 * dim * heads[1])
        if name in kinds:
            count = draw.randint(2, 8) if name == "a short chunk" else draw.randint(3, 96)
            batch = even(count, heads, draw.randint(*kinds[name]), all_keys // count, page_size, dim)
        elif name == "chunked prefill":
            batch = even(
                draw.randint(1, 2), heads, draw.randint(512, 3000), draw.randint(4000, 20000), page_size, dim
            )
        else:
            short = tuple(draw.randint(100, 1500) for _ in range(draw.randint(8, 48)))
            batch = Batch(
                (1,) * (len(short) + 1), (*short, draw.randint(20000, 50000)), heads, page_size, dim
            )
        yield Row(name, batch)


def microseconds(contenders: dict[str, Callable[[], object]]) -> dict[str, float]:
    return {name: 1000 * time for name, time in median_times(contenders, REPEATS).items()}


def measure(library: Library, row: Row) -> dict[str, float]:
    batch, cache = row.batch, Cache(row.batch)
    contenders = {"ours": cache.checked_call(library)}
    if len(set(batch.keys)) > 1:
        keys = (sum(batch.keys) // len(batch.keys),) * len(batch.keys)
        contenders["plain"] = Cache(replace(batch, keys=keys)).checked_call(library, plain=True)
    else:
        contenders |= {"plain": cache.checked_call(library, plain=True), **cache.peers()}
    if row.name == "decoding":
        contenders["fp8"] = Cache(batch, fp8=True).checked_call(library)
    times = microseconds(contenders)
    if row.carried and "H100 80GB HBM3" in torch.cuda.get_device_name():
        own, peer_then = row.carried
        times["FA3"] = own * (
            min(times.get(name, torch.inf) for name in ("cuDNN", "FA2")) / peer_then if peer_then else 1
        )
    return times


def judge(library: Library, rows: list[Row], share: float, label: str, table: Table) -> None:
    """`share` is how much of each target these rows must reach."""
    times = pd.DataFrame(
        [measure(library, row) for row in rows], [f"{row.name}: {row.batch}" for row in rows]
    )
    peers = times.filter(["cuDNN", "FA2", "FA3"]).min(axis="columns")
    ratios = pd.DataFrame(
        {"peer / ours": peers / times["ours"], "plain / ours": times["plain"] / times["ours"]}
    )
    click.echo(f"\n{label}, in µs\n{times.round(1).join(ratios.round(2)).to_string(na_rep='')}\n")
    against_peers = ratios["peer / ours"].dropna()
    figures = {
        "geometric mean against the peers": (statistics.geometric_mean(against_peers), 1),
        "worst against the peers": (against_peers.min(), 0.92),
        "worst against our plain call": (ratios["plain / ours"].min(), 0.9),
        "worst gain of an fp8 cache": ((times["ours"] / times["fp8"]).min(), 1.6),
    }
    for what, (value, target) in figures.items():
        table.row(f"{label}: {what}", value, "x", at_least=target * share)


def judge_mixed(library: Library, table: Table) -> None:
    parts = [slice(0, 1), slice(1, None)]
    apart = [
        Cache(replace(MIXED, queries=MIXED.queries[part], keys=MIXED.keys[part])).checked_call(library)
        for part in parts
    ]
    times = microseconds(
        {"together": Cache(MIXED).checked_call(library), "apart": lambda: [run() for run in apart]}
    )
    click.echo(
        f"a chunk among decoding requests: {times['together']:.1f} µs, and {times['apart']:.1f} µs apart"
    )
    table.row("a mixed call against its two parts", times["apart"] / times["together"], "x", at_least=1)


def judge_append(library: Library, table: Table) -> None:
    cache = Cache(TABLE[0].batch)
    times = microseconds({"alone": cache.checked_call(library), "after": cache.appending_call(library)})
    table.row("what appending with rotary embedding adds", times["after"] - times["alone"], "µs", at_most=5)


@click.command(help=__doc__)
@click.option("--lib", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--seed", "seeds", type=int, multiple=True, help="Also time ten calls of random sizes.")
def main(lib: Path, seeds: list[int]) -> None:
    torch.manual_seed(0)
    library, table = kernelmill.load(lib), Table()
    click.echo(
        f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}"
    )
    click.echo("plain: our call on a contiguous cache with even lengths. FA3: carried over from another run.")
    judge(library, TABLE, 1, "the serving table", table)
    judge_mixed(library, table)
    judge_append(library, table)
    for seed in seeds:
        judge(library, list(drawn(seed)), 0.9, f"seed {seed}", table)
    sys.exit(table.missed)


if __name__ == "__main__":
    main()
