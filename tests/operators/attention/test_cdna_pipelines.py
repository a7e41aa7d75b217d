"""Attention's pipelines for CDNA, `pingpong` and `resident`. tests/audit looks at their machine code."""

import re
from dataclasses import replace

import numpy as np
import pytest
from operators.attention.calls import Attention
from operators.attention.test_forward import raise_later_scores
from operators.harness import AMD, on
from operators.planning import dispatch, operator_space


def spoil_hidden_keys(inputs):
    """With 40 queries, 300 keys and the mask b:100,0, no query sees the first 160."""
    inputs["k"][..., :160, :] = inputs["v"][..., :160, :] = np.nan


def spread_keys(inputs):
    """Rows 2^22 elements apart. Only the pages that hold one are ever touched."""
    wide = np.zeros((1, 1, inputs["k"].shape[2], 2**22), inputs["k"].dtype)[..., :128]
    wide[...] = inputs["k"]
    inputs["k"] = wide


# Keys to go round the stages, and queries for both groups of two blocks. The emulator runs those blocks'
# waves in opposite orders, which shows a race whichever wave is ahead. These need three instances of each.
PLAIN = Attention((300,), (270,), heads=(1, 1), dims=(128, 128), dtype="bf16")
WINDOW = replace(PLAIN, dtype="fp16", mask="b:100,0", dims=(104, 120))
GROUP = Attention((150, 0, 17), (270, 9, 0), (290, 9, 5), group=True, heads=(2, 1), dtype="bf16", mask="b")
CALLS = {
    "plain": PLAIN,
    "one-tile-of-many-heads": replace(PLAIN, queries=(40,), keys=(3,), heads=(11, 1)),
    "growing-maximum": replace(PLAIN, queries=(20,), edit=raise_later_scores),
    "window": replace(WINDOW, keys=(200,)),
    "hidden-nan": replace(WINDOW, queries=(40,), keys=(300,), edit=spoil_hidden_keys),
    "group": replace(GROUP, deterministic=True),
}
# Without the portable instances, which other tests run.
ONLY = {"fwd": "kernel != 'fmha_fwd' or pipeline == 'pingpong'", "bwd": "pipeline == 'resident'"}
CASES = [call.case(way, f"cdna-{way}-{name}", only=ONLY[way]) for way in ONLY for name, call in CALLS.items()]
ON_GFX90A = [case for case in CASES if case.name.endswith(("window", "nan"))]


@pytest.mark.parametrize(("target", "case"), on(CASES, AMD, "emu-gfx950") + on(ON_GFX90A, "emu-gfx90a"))
def test_it_matches_the_reference(bench, case):
    (variant,) = bench.variants[case.key]
    assert any("pingpong" in name or "resident" in name for name in variant)
    bench.verify(case)


# Several query heads on one key head have the backward add to sums of dK and dV.
ODD_DIMS = [
    Attention((70,), (139,), heads=(heads, 1), dims=dims, mask="b").case(way, f"{way}-d{dims[0]}-h{heads}")
    for way in ("fwd", "bwd")
    for dims, heads in (((96, 96), 1), ((88, 72), 4), ((192, 128), 1), ((160, 104), 4))
]
# ALiBi halves the forward's tile, which leaves six fragments to a product.
ODD_DIMS += [
    Attention((150,), (139,), dims=(96, 96), bias="alibi").case("fwd", "d96-alibi", only=ONLY["fwd"])
]


@pytest.mark.parametrize(("target", "case"), on(ODD_DIMS, AMD))
def test_head_dims_96_and_192_have_instances_of_their_own_in_every_pipeline(bench, case):
    assert all(re.search("_d(96|192)_", " ".join(variant)) for variant in bench.variants[case.key])
    bench.verify(case)


FAR_ROWS = replace(PLAIN, keys=(3,), edit=spread_keys).case("fwd", "cdna-far-rows")


@pytest.mark.parametrize(("target", "case"), on([FAR_ROWS], AMD))
def test_rows_too_far_apart_for_a_buffer_are_left_to_the_portable_pipeline(bench, target, case):
    call = bench.trial(case).on_host.describe()
    assert call.facts["near_rows"] == 0
    (instance,) = dispatch(operator_space("full", "fmha_fwd", target), call)
    assert instance["pipeline"] == "portable"
