"""Seeded random C arguments for the dispatch benchmark. Their pointers are never read."""

import random
from collections.abc import Callable
from typing import Any

from kernelmill.library.memory import View

Arguments = dict[str, Any]
ADDRESS = 1 << 20


def dense(*shape: int) -> View:
    strides = [1]
    for extent in reversed(shape[1:]):
        strides.insert(0, strides[0] * extent)
    return View(ADDRESS, shape, tuple(strides), "", None)


def size(rng: random.Random, largest_power: int) -> int:
    """Half of them are powers of two."""
    power = rng.uniform(0, largest_power)
    return int(2 ** rng.choice([power, round(power)]))


def trivial(rng: random.Random, instances: int) -> Arguments:
    return dict(zip("abcd", map(int, f"{rng.randrange(instances):04}"), strict=True))


def norm(rng: random.Random) -> Arguments:
    m, n = size(rng, 16), size(rng, 14)
    matrices = dict.fromkeys(["a", "b", "qy", "x"][: rng.choice([3, 4])], dense(m, n))
    types = {"dtype": rng.choice(["fp16", "bf16"]), "quant": rng.choice(["int8", "fp8"])}
    return {**types, **matrices, "m": m, "n": n, "gamma": dense(n), "yscale": dense(m), "eps": 1e-5}


def forward(rng: random.Random) -> Arguments:
    batch, heads, queries, keys = size(rng, 5), size(rng, 5), size(rng, 13), size(rng, 13)
    hdim = rng.choice([32, 64, 80, 96, 128, 256])
    extras = [{}, {"bias": dense(batch, heads, queries, keys)}, {"alibi_slopes": dense(batch, heads)}]
    return {
        "dtype": rng.choice(["fp16", "bf16"]),
        "batch": batch,
        "heads_q": heads,
        "heads_k": heads,
        "seqlen_q": queries,
        "seqlen_k": keys,
        "hdim_q": hdim,
        "hdim_v": hdim,
        "scale": 1.0,
        "mask": rng.choice(["none", "top_left"]),
        "window_left": -1,
        "dropout": rng.choice([0, 0.1]),
        **dict.fromkeys(["q", "o"], dense(batch, heads, queries, hdim)),
        **dict.fromkeys(["k", "v"], dense(batch, heads, keys, hdim)),
        "lse": dense(batch, heads, queries),
        **rng.choice(extras),
    }


def backward(rng: random.Random) -> Arguments:
    call = forward(rng)
    gradients = {"d_o": call["o"], "dq": call["q"], "dk": call["k"], "dv": call["v"]}
    return {**call, **gradients, "deterministic": rng.random() < 0.5}


def gemm(rng: random.Random) -> Arguments:
    m, n, k = size(rng, 13), size(rng, 13), size(rng, 13)
    b = rng.choice([dense(k, n), dense(k, n)._replace(strides=(1, k))])
    matrices: Arguments = {"a": dense(m, k), "b": b, "c": dense(m, n)}
    if rng.random() < 0.5:
        strides = {"a_batch_strides": (m * k,), "b_batch_strides": (k * n,), "c_batch_strides": (m * n,)}
        matrices |= {"batch_rank": 1, "batch": (size(rng, 6),), **strides}
    return {"dtype": rng.choice(["fp16", "bf16", "fp8"]), "m": m, "n": n, "k": k, **matrices}


def contraction(rng: random.Random) -> Arguments:
    g, m, n, k, o = lengths = size(rng, 6), size(rng, 12), size(rng, 12), size(rng, 8), size(rng, 8)
    groups = {name: (length,) for name, length in zip("gmnko", lengths, strict=True)}
    tensors = {"a": dense(g, m, k), "b0": dense(g, n, k), "b1": dense(g, o, n), "c": dense(g, m, o)}
    tensors = {name: view._replace(strides=view.strides + (0,) * 9) for name, view in tensors.items()}
    return {"dtype": rng.choice(["fp16", "bf16"]), "dims": (1,) * 5, **groups, **tensors}


BUILT_IN: dict[str, Callable[[random.Random], Arguments]] = {
    "add_rmsnorm2d_rdquant": norm,
    "fmha_fwd": forward,
    "fmha_bwd": backward,
    "gemm": gemm,
    "contraction": contraction,
}
