#!/usr/bin/env python3
"""Writes a file of random problems for each operator into OUT, for `kernelmill profile --problems`."""

import random
from collections.abc import Callable
from pathlib import Path

import click
import yaml

Problem = dict[str, int | str]
Draw = Callable[[random.Random], Problem]


def size(rng: random.Random, least: int, most: int, multiple: int = 1) -> int:
    """Uniform in its logarithm."""
    return round(least * (most / least) ** rng.random() / multiple) * multiple


def layer(rng: random.Random) -> Problem:
    shape = {"m": size(rng, 1, 8192), "n": size(rng, 512, 16384, 64), "k": size(rng, 512, 16384, 64)}
    prec = rng.choice(["bf16", "bf16", "bf16", "fp8", "int8"])
    layout = rng.choice(["col", "col", "row"]) if prec == "bf16" else "col"
    return {**shape, "a_layout": "row", "b_layout": layout, "prec": prec}


def many_rows(rng: random.Random) -> Problem:
    return layer(rng) | {"m": size(rng, 128, 12288)}


def weight_gradient(rng: random.Random) -> Problem:
    shape = {"m": size(rng, 256, 8192, 64), "n": size(rng, 256, 4096, 64), "k": size(rng, 1024, 49152, 64)}
    return {**shape, "a_layout": "col", "b_layout": "row"}


def batched_product(rng: random.Random) -> Problem:
    shape = {name: size(rng, 64, 1024, 64) for name in "mnk"}
    return {"b": size(rng, 2, 64), **shape, "a_layout": "row", "b_layout": "col"}


def contraction(rng: random.Random) -> Problem:
    widths = {name: rng.choice([64, 64, 96, 128, 128, 256]) for name in "ko"}
    return {"g": size(rng, 1, 64), "m": size(rng, 256, 4096), "n": size(rng, 256, 4096, 8), **widths}


def prefill(rng: random.Random) -> Problem:
    length, heads = size(rng, 64, 8192), rng.choice([8, 12, 16, 20, 24, 32, 40])
    batch, width = size(rng, 1, min(32, 16384 // length)), rng.choice([64, 64, 128, 128, 256])
    return {"b": batch, "h": heads, "s": length, "d": width, "mask": rng.choice("0t")}


def decoding(rng: random.Random) -> Problem:
    keys, (heads, key_heads) = size(rng, 200, 20000), rng.choice([(32, 8), (64, 8), (28, 4), (16, 16)])
    batch, width = size(rng, 1, min(64, 131072 // keys)), rng.choice([64, 64, 128, 128, 256])
    return {"b": batch, "h": heads, "h_k": key_heads, "s": 1, "s_k": keys, "d": width}


def norm(rng: random.Random) -> Problem:
    return {"m": size(rng, 1, 16384), "n": size(rng, 128, 20480, 128)}


# Each with its share of 100 problems.
DRAWS: list[tuple[str, Draw, int]] = [
    ("gemm", layer, 14),
    ("gemm", many_rows, 10),
    ("gemm", weight_gradient, 4),
    ("gemm", batched_product, 4),
    ("contraction", contraction, 12),
    ("fmha_fwd", prefill, 24),
    ("fmha_fwd", decoding, 13),
    ("fmha_bwd", prefill, 5),
    ("add_rmsnorm2d_rdquant", norm, 14),
]


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("out", type=click.Path(file_okay=False, path_type=Path))
@click.option("--seed", default=1)
@click.option("--hundreds", default=4, help="How many problems.")
@click.option("--only", help="Write just this operator's share of them.")
def main(out: Path, seed: int, hundreds: int, only: str | None) -> None:
    rng = random.Random(seed)
    files: dict[str, list[Problem]] = {}
    for operator, draw, share in DRAWS * hundreds:
        if only in (None, operator):
            files.setdefault(operator, []).extend({"prec": "bf16"} | draw(rng) for _ in range(share))
    out.mkdir(parents=True, exist_ok=True)
    for operator, problems in files.items():
        text = yaml.dump({"version": 1, "problems": problems}, default_flow_style=None, sort_keys=False)
        (out / f"{operator}.yaml").write_text(text)


if __name__ == "__main__":
    main()
