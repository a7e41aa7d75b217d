#!/usr/bin/env python3
"""Checks and times soft caps, sinks, chunks and a variant of attention beside compiled FlexAttention.

It builds what it needs in the work folder. It exits 1 if a ratio misses its target.
"""

import json
import multiprocessing
import statistics
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import click
import torch
import yaml
from figures import Table
from kernels.contest import REPEATS, median_times, relative_error
from kernels.training import TABLE, Call, Tensors
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

import kernelmill
from kernelmill.library.loader import Library

CALLS = [call for call in TABLE if call.name in ("Llama", "Gemma")]
FEATURES = ("softcap", "sinks", "chunk", "variant")
SOFTCAP, CHUNK, REACH = 50.0, 2048, 2048
TOLERANCE = 0.015

Contender = Callable[[], Any]


def build(work: Path) -> Library:
    """The wgmma instances of these calls, for the shipped operators and for the variant that `new` writes."""
    command = [sys.executable, "-m", "kernelmill"]
    if not (work / "decay").exists():
        subprocess.run(
            [*command, "new", work / "decay", "--from", "fmha_fwd"], check=True, capture_output=True
        )
    traits = {"dtype": "bf16", "hdim": [128, 256], "mode": "batch", "bias": "none", "dropout": "none"}
    fast = "pipeline == 'wgmma' and mask and pad_hdim_q == softcap"
    forward = {"kernels": "fmha_fwd", "traits": traits | {"lse": True}, "where": fast}
    small = {
        "kernels": ["fmha_bwd_dot_do_o", "fmha_bwd_convert_dq"],
        "where": "not (pad_seqlen_q or pad_hdim_q or pad_hdim_v)",
    }
    backward = {
        "traits": traits | {"deterministic": False},
        "subsets": [{"kernels": "fmha_bwd_dq_dk_dv", "where": fast}, small],
    }
    operators = {"fmha_fwd": forward, "fmha_bwd": backward}
    for name, blueprint in (("fwd", "decay/forward.yaml"), ("bwd", "decay/backward.yaml")):
        renamed = json.loads(json.dumps(operators[f"fmha_{name}"]).replace("fmha", "decay"))
        operators[f"decay_{name}"] = renamed | {"blueprint": blueprint}
    (work / "library.yaml").write_text(
        yaml.safe_dump({"version": 1, "request": True, "operators": operators})
    )
    subprocess.run([*command, "build", work / "library.yaml", "--out", work / "out"], check=True)
    return kernelmill.load(work / "out")


def per_head(call: Call) -> torch.Tensor:
    """Sinks, or the variant's rates."""
    return torch.linspace(0.0001, 0.01, call.heads, device="cuda")


def flex(tensors: Tensors, feature: str) -> dict[str, Contender]:
    call, own = tensors.call, per_head(tensors.call)
    sees = {
        "chunk": lambda _b, _h, i, j: (j <= i) & (j // CHUNK == i // CHUNK),
        "variant": lambda _b, _h, i, j: (j <= i) & (i - j <= REACH),
    }.get(feature, lambda _b, _h, i, j: j <= i)
    score = {
        "softcap": lambda s, *_: SOFTCAP * torch.tanh(s / SOFTCAP),
        "variant": lambda s, _b, h, i, j: s * torch.exp2(-own[h] * (i - j).abs()),
    }.get(feature)
    blocks = create_block_mask(sees, None, None, call.length, call.length)

    def attend(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
        if feature != "sinks":
            return flex_attention(q, k, v, score, blocks, enable_gqa=True)
        o, lse = flex_attention(q, k, v, None, blocks, enable_gqa=True, return_lse=True)
        return (o * torch.sigmoid(lse - own[:, None])[..., None]).to(o.dtype)

    torch.compiler.reset()
    torch._functorch.config.donated_buffer = False  # the backward is run again and again
    compiled = torch.compile(attend, dynamic=False)
    leaves = [tensor.detach().requires_grad_() for tensor in (tensors.q, tensors.k, tensors.v)]
    backward = partial(torch.autograd.grad, compiled(*leaves), leaves, tensors.do, retain_graph=True)
    return {"forward": lambda: [compiled(*leaves)], "backward": backward}


def ours(library: Library, tensors: Tensors, feature: str) -> dict[str, Contender]:
    own, inputs = per_head(tensors.call), (tensors.q, tensors.k, tensors.v)
    options = {
        "softcap": {"softcap": SOFTCAP},
        "sinks": {"sinks": own},
        "chunk": {"chunk": CHUNK},
        "variant": {"rates": own, "reach": REACH},
    }[feature]
    name = "decay" if feature == "variant" else "fmha"
    forward = library.operator(f"{name}_fwd").prepare(*inputs, mask="t", **options)
    backward = library.operator(f"{name}_bwd").prepare(
        tensors.do, *inputs, *forward.run(), mask="t", **options
    )
    return {"forward": lambda: forward.run()[:1], "backward": lambda: backward.run()[:3]}


def fill_compile_cache(call: Call, feature: str) -> None:
    flex(Tensors(call), feature)["backward"]()


@click.command(help=__doc__)
@click.option("--work", required=True, type=click.Path(path_type=Path))
def main(work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    rows, ratios, table = list(product(CALLS, FEATURES)), [], Table()
    with ProcessPoolExecutor(len(rows), multiprocessing.get_context("spawn")) as pool:
        compiles = [pool.submit(fill_compile_cache, *row) for row in rows]
        library = build(work)
        for each in compiles:
            each.result()
    for call, feature in rows:
        tensors = Tensors(call)
        mine, theirs = ours(library, tensors, feature), flex(tensors, feature)
        for way in mine:
            if not (error := max(map(relative_error, mine[way](), theirs[way]()))) <= TOLERANCE:
                raise click.ClickException(f"the {way} with {feature} has a relative error of {error:.3g}")
            own, peer = median_times({"ours": mine[way], "flex": theirs[way]}, REPEATS["TFLOP/s"]).values()
            ratios.append(peer / own)
            click.echo(f"{call.name:<7}{feature:<9}{way:<9}{1000 * own:>7.0f} µs {ratios[-1]:>6.3f} x")
    table.row("against FlexAttention", statistics.geometric_mean(ratios), "x", at_least=1.2)
    table.row("  the lowest", min(ratios), "x", at_least=1.0)
    sys.exit(table.missed)


if __name__ == "__main__":
    main()
