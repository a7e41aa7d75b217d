#!/usr/bin/env python3
"""Writes problem files for the profiler: random shapes, into OUT/drawn."""

import random
from collections.abc import Callable, Iterator
from pathlib import Path

import click
import yaml

Problem = dict[str, int | str]
Draw = Callable[[random.Random], Problem]


def size(rng: random.Random, least: int, most: int, multiple: int = 1) -> int:
    """Uniform in its logarithm."""
    return round(least * (most / least) ** rng.random() / multiple) * multiple


def product_of_two(rng: random.Random) -> Problem:
    return {"m": size(rng, 1, 8192), "n": size(rng, 512, 16384, 64), "k": size(rng, 512, 8192, 64)}


def batched_product(rng: random.Random) -> Problem:
    return {"b": size(rng, 2, 64), **{name: size(rng, 128, 1024, 64) for name in "mnk"}}


def contraction(rng: random.Random) -> Problem:
    widths = {name: rng.choice([64, 96, 128]) for name in "ko"}
    return {"g": size(rng, 1, 64), "m": size(rng, 256, 4096), "n": size(rng, 256, 4096, 8), **widths}


def prefill(rng: random.Random) -> Problem:
    length, heads = size(rng, 128, 8192), rng.choice([12, 16, 20, 24, 32, 40])
    batch, width = size(rng, 1, min(32, 16384 // length)), rng.choice([64, 64, 128, 128, 256])
    return {"b": batch, "h": heads, "s": length, "d": width, "mask": rng.choice("0t")}


def decoding(rng: random.Random) -> Problem:
    keys, (heads, key_heads) = size(rng, 200, 20000), rng.choice([(32, 8), (64, 8), (28, 4), (16, 16)])
    batch = size(rng, 1, min(64, 131072 // keys))
    return {"b": batch, "h": heads, "h_k": key_heads, "s": 1, "s_k": keys, "d": rng.choice([64, 128])}


def norm(rng: random.Random) -> Problem:
    return {"m": size(rng, 1, 16384), "n": size(rng, 512, 12288, 128)}


DRAWS: list[tuple[str, Draw, int]] = [
    ("gemm", product_of_two, 100),
    ("gemm", batched_product, 20),
    ("contraction", contraction, 40),
    ("fmha_fwd", prefill, 50),
    ("fmha_fwd", decoding, 30),
    ("fmha_bwd", prefill, 20),
    ("add_rmsnorm2d_rdquant", norm, 40),
]


def drawn(seed: int) -> Iterator[tuple[str, Problem]]:
    rng = random.Random(seed)
    for operator, draw, count in DRAWS:
        for problem in (draw(rng) for _ in range(count)):
            if int(problem.get("s_k", 1)) % 128:  # else it may be a shape that was tuned on
                yield operator, problem | {"prec": "bf16"}


def write(folder: Path, problems: Iterator[tuple[str, Problem]]) -> None:
    files: dict[str, list[Problem]] = {}
    for name, problem in problems:
        files.setdefault(name, []).append(problem)
    folder.mkdir(parents=True, exist_ok=True)
    for name, own in files.items():
        text = yaml.dump({"version": 1, "problems": own}, default_flow_style=None, sort_keys=False)
        (folder / f"{name}.yaml").write_text(text)


@click.command(help=__doc__)
@click.argument("out", type=click.Path(file_okay=False, path_type=Path))
@click.option("--seed", default=3, show_default=True)
def main(out: Path, seed: int) -> None:
    write(out / "drawn", drawn(seed))


if __name__ == "__main__":
    main()
