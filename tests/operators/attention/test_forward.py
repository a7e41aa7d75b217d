"""fmha_fwd against the float64 reference."""

from dataclasses import replace

import numpy as np
import pytest
from operators.attention.calls import Attention
from operators.attention.cases import FORWARD
from operators.attention.large import LARGE
from operators.harness import AMD, GPU, NVIDIA, on

# On an emulator these need only a few instances between them.
PLAIN = Attention((150, 150), (203, 203))
CAUSAL = replace(PLAIN, mask="b")


def block_a_row(inputs):
    inputs["bias"][..., 5, :] = -np.inf
    inputs["bias"][..., 9, :130] = -np.inf


def raise_later_scores(inputs):
    inputs["k"][...] *= np.linspace(0.1, 12, inputs["k"].shape[2])[:, None].astype(inputs["k"].dtype)


KNOWN_FAULTS = {
    "bias-row-of-minus-infinity": replace(PLAIN, bias="elementwise", edit=block_a_row),
    **{
        f"causal-{mask}-{queries}x{keys}": Attention((queries,), (keys,), mask=mask)
        for mask in "tb"
        for queries, keys in ((3, 128), (5, 2), (150, 2))
    },
    "empty-sequence": Attention((1, 0, 1), (3, 0, 5), group=True, heads=(9, 3)),
    "v-transposed": Attention(
        (62,), (62,), heads=(16, 16), dims=(128, 128), transposed=("v",), layout="dense"
    ),
    "no-keys": Attention((150, 150), (0, 77), (90, 90)),
    "no-keys-at-all": Attention((150,), (0,)),
    "no-queries": Attention((0,), (40,)),
    "one-dim": Attention((150,), (70,), dims=(1, 1), layout="dense"),
    "negative-scale": replace(CAUSAL, scale=-0.3),
    "zero-scale": replace(CAUSAL, scale=0.0),
    "growing-maximum": replace(PLAIN, edit=raise_later_scores),
    "window-of-one": replace(PLAIN, mask="t:0,0"),
    "window-wider-than-int32": replace(PLAIN, mask=f"b:{2**40},{2**32}"),
}
FAULTS = [call.case("fwd", name) for name, call in KNOWN_FAULTS.items()]

SERVED = [
    replace(PLAIN, lse=False).case("fwd", "plain", config="compact"),
    Attention((256,), (128,), lse=False).case("fwd", "whole-tiles", config="compact"),
    replace(CAUSAL, dropout=0.3, philox=(7, 9)).case("fwd", "dropout", config="compact"),
    replace(CAUSAL, dims=(24, 8)).case("fwd", "smaller-hdim", config="compact"),
    replace(PLAIN, group=True, bias="alibi").case("fwd", "group-alibi", config="compact"),
    Attention((1, 1), (300, 20), heads=(8, 2)).case("fwd", "decode", config="compact"),
]
SERVED = [
    replace(case, name=f"compact-{case.name}", only="dtype == 'fp16' and hdim == 64") for case in SERVED
]

CHOICES = [
    Attention((300,), (330,), dims=(dim, dim), mask="b:150,20").case(
        "fwd", f"choices-d{dim}", every_choice=True
    )
    for dim in (32, 64, 128)
]
# The shapes that every pipeline takes, at a size for the emulator.
PIPELINES = [
    Attention((queries,), (keys,), heads=(2, 1), dims=(128, 128), dtype=dtype, mask=mask).case("fwd", name)
    for name, queries, keys, dtype, mask in (
        ("whole-tiles", 256, 512, "bf16", "0"),
        ("causal", 530, 601, "fp16", "b"),
        ("window", 530, 470, "fp16", "t:130,10"),
    )
]
SANITIZED = [pytest.mark.sanitize]


@pytest.mark.parametrize(
    ("target", "case"),
    on(FORWARD, AMD) + on(FORWARD[:5], NVIDIA) + on(FORWARD[:4], GPU, marks=SANITIZED) + on(FORWARD[4:], GPU),
)
def test_every_pair_of_trait_values(bench, case):
    bench.verify(case)


@pytest.mark.parametrize(("target", "case"), on(FAULTS, AMD, GPU))
def test_inputs_that_broke_other_libraries(bench, case):
    bench.verify(case)


@pytest.mark.parametrize(("target", "case"), on(SERVED, AMD, GPU))
def test_an_instance_computes_the_calls_it_serves(bench, case):
    bench.verify(case)


@pytest.mark.parametrize(("target", "case"), on(CHOICES, AMD, GPU))
def test_every_choice_value(bench, case):
    bench.verify(case)


@pytest.mark.parametrize(("target", "case"), on(PIPELINES, AMD) + on(PIPELINES, GPU, marks=SANITIZED))
def test_every_pipeline(bench, case):
    bench.verify(case)


@pytest.mark.parametrize(
    ("target", "case"), on([call.case("fwd", name, every_row=False) for name, call in LARGE.items()], GPU)
)
def test_several_waves_of_blocks(bench, case):
    bench.verify(case)
