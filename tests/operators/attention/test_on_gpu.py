"""Attention on a GPU: its accuracy beside PyTorch's own, and calls too large for an emulator."""

from dataclasses import replace

import numpy as np
import pytest
from operators.attention.calls import Attention
from operators.attention.large import LARGE
from operators.harness import GPU, on
from operators.versus_torch import errors_beside_torch, verify_corner

pytestmark = pytest.mark.gpu


def both_ways(name, call):
    return pytest.param(GPU, [call.case(way, f"beside-torch-{name}") for way in ("fwd", "bwd")], id=name)


# One sequence of each large call: the same instances, and little work for the reference.
BESIDE_TORCH = [
    both_ways(
        name, replace(call, queries=call.queries[:1], keys=call.keys[:1], heads=(2, 1), exact_lse=False)
    )
    for name, call in LARGE.items()
    if not call.group
    and not call.slots
    and not (call.dropout or call.softcap or call.sinks or call.chunk)
    and call.bias == "none"
    and call.queries[0] <= call.keys[0]
]


@pytest.mark.parametrize(("target", "cases"), BESIDE_TORCH)
def test_the_error_is_at_most_twice_that_of_torch(bench, cases):
    errors = errors_beside_torch(bench, *cases)
    assert {key: pair for key, pair in errors.items() if not pair[0] <= 2 * pair[1]} == {}


def corner(name, call, direction="fwd"):
    """A small call that takes the same instances as the huge one, which is made on the device."""
    return on([call.case(direction, name)], GPU)


def filled(*shape):
    import torch

    return torch.randn(shape, dtype=torch.float16, device="cuda")


@pytest.mark.parametrize(
    ("target", "case"),
    corner("huge-batch", Attention((4,), (4,))) + corner("huge-batch-prefill", Attention((20,), (4,))),
)
def test_a_batch_of_65536(bench, case):
    rows = bench.trial(case).inputs["q"].shape[2]
    verify_corner(
        bench, case, q=filled(65536, 8, rows, 64), k=filled(65536, 8, 4, 64), v=filled(65536, 8, 4, 64)
    )


@pytest.mark.parametrize(("target", "case"), corner("huge-q", Attention((256,), (128,), dims=(128, 128))))
def test_q_with_more_than_2_31_elements(bench, case):
    q, k, v = filled(4100, 16, 256, 128), filled(4100, 1, 128, 128), filled(4100, 1, 128, 128)
    assert q.numel() > 2**31
    verify_corner(bench, case, q=q, k=k, v=v)


@pytest.mark.parametrize(
    ("target", "case"), corner("huge-bias", Attention((150,), (203,), bias="elementwise"))
)
def test_a_bias_whose_batch_stride_is_2_31(bench, case):
    bias = filled(2**31 + 2**16).as_strided((2, 2, 150, 203), (2**31, 150 * 208, 208, 1))
    verify_corner(
        bench, case, q=filled(2, 2, 150, 64), k=filled(2, 2, 203, 64), v=filled(2, 2, 203, 64), bias=bias
    )


@pytest.mark.parametrize(
    ("target", "case"), corner("huge-dq", Attention((256,), (256,), dims=(128, 128)), "bwd")
)
def test_a_dq_accumulator_with_more_than_2_31_elements(bench, case):
    q, k, v = filled(4100, 16, 256, 128), filled(4100, 4, 256, 128), filled(4100, 4, 256, 128)
    assert q.numel() > 2**31
    # The backward and its reference take o and lse as given, so any of about the right size will do.
    lse = filled(4100, 16, 256).float() / 8 + float(np.log(256))
    verify_corner(bench, case, do=q.flip(3), q=q, k=k, v=v, o=q, lse=lse)
