"""Every element of attention's outputs is written, and none of them twice."""

from dataclasses import replace

import numpy as np
import pytest
from operators.attention.calls import Attention
from operators.harness import AMD, GPU, on

STRAYS = Attention((2,), (2,), group=True, strays=(0, 2), mask="b")


def each_way(name, call):
    longer = replace(call, strays=(call.strays[0], call.strays[1] + 20), longest=False)
    return [call.case("fwd", f"{name}-decoding"), longer.case("fwd", name), call.case("bwd", name)]


@pytest.mark.parametrize(("target", "case"), on(each_way("strays", STRAYS), AMD, GPU))
def test_rows_of_no_sequence_are_zero(bench, case):
    for name, array in bench.verify(case).outputs.items():
        assert (array[:, :, 2:] == (-np.inf if name == "lse" else 0)).all()


def lengthen(trial, **ends):
    """The host would refuse these lengths if it could read them, so they change after it has looked."""
    for side, end in ends.items():
        trial.inputs[f"seqstart_{side}"][-1] = end


@pytest.mark.parametrize(
    ("target", "case"),
    on(
        [
            replace(STRAYS, queries=(n,), keys=(n,), strays=(0, 300)).case("fwd", f"bound-{n}")
            for n in (1, 17)
        ],
        AMD,
        GPU,
    )
    + on([replace(STRAYS, strays=(0, 300)).case("bwd", "bound")], AMD, GPU),
)
def test_a_bound_that_is_too_small_changes_no_result(bench, case):
    trial = bench.trial(case)
    lengthen(trial, q=290, k=301)
    if "do" in trial.inputs:
        trial.inputs["lse"][...] = 7
    trial.verify(bench.variants[case.key])


@pytest.mark.parametrize(("target", "case"), on(each_way("wild", STRAYS), AMD, GPU))
@pytest.mark.parametrize("end", [-5, 2**31 - 1])
def test_wild_lengths_reach_nothing_outside_the_tensors(bench, case, end):
    trial = bench.trial(case)
    lengthen(trial, q=end, k=end)
    for instances in bench.variants[case.key]:
        assert trial.run(instances) == []


def wide_rows(inputs):
    inputs["q"][..., ::4, :] *= 20000  # these take the backward's slow path, which reads the inputs last


PLAIN = Attention((70,), (70,), mask="b", edit=wide_rows, dtype="bf16")
BOTH_WAYS = [pytest.param(AMD, [PLAIN.case(way, "overlaps") for way in ("fwd", "bwd")], id="overlaps")]


def arrays(bench, cases):
    inputs = bench.trial(cases[1]).inputs
    return [np.ascontiguousarray(inputs[name]) for name in ("do", "q", "k", "v", "o", "lse")]


@pytest.mark.parametrize(("target", "cases"), BOTH_WAYS)
def test_outputs_that_overlap_are_refused(bench, cases):
    do, q, k, v, o, lse = arrays(bench, cases)
    crowded = np.lib.stride_tricks.as_strided(np.empty_like(q), strides=(*q.strides[:2], 16, 2))
    shared = np.empty_like(k)
    for options, message in (({"out": k}, "o overlaps k"), ({"out": crowded}, "overlap")):
        with pytest.raises(ValueError, match=message):
            bench.library.fmha_fwd(q, k, v, mask="b", **options)
    with pytest.raises(ValueError, match="dv overlaps dk"):
        bench.library.fmha_bwd(do, q, k, v, o, lse, mask="b", dk=shared, dv=shared)


@pytest.mark.parametrize(("target", "cases"), BOTH_WAYS)
def test_packed_and_in_place_outputs_give_the_same_results(bench, cases):
    do, q, k, v, o, lse = arrays(bench, cases)
    backward = bench.library.fmha_bwd
    expected = backward(do, q, k, v, o, lse, mask="b")[:3]
    packed = np.empty((1, 70, 3, 2, 64), q.dtype).transpose(2, 0, 3, 1, 4)
    backward(do, q, k, v, o, lse, mask="b", **dict(zip(("dq", "dk", "dv"), packed, strict=True)))
    copies = [array.copy() for array in (q, k, v)]
    backward(do, *copies, o, lse, mask="b", **dict(zip(("dq", "dk", "dv"), copies, strict=True)))
    for found in (packed, copies):
        for gradient, right in zip(found, expected, strict=True):
            right = right.astype(np.float64)
            np.testing.assert_allclose(
                gradient.astype(np.float64), right, rtol=2.0**-6, atol=2.0**-8 * abs(right).max()
            )

    right, _ = bench.library.fmha_fwd(q, k, v, mask="b")
    bench.library.fmha_fwd(q, k, v, mask="b", out=q)
    np.testing.assert_array_equal(q, right)


@pytest.mark.parametrize(
    ("target", "case"), on([Attention((17,), (17,), dims=(8, 8)).case("fwd", "limit")], AMD)
)
def test_more_blocks_than_an_amd_launch_holds_are_refused(bench, case):
    """docs/operators.md gives this limit. Nothing is launched, so the outputs' pages are never touched."""
    q = np.broadcast_to(np.zeros((1, 1, 17, 8), np.float16), (2**24, 1, 17, 8))
    with pytest.raises(ValueError, match="past the device's limits"):
        bench.library.fmha_fwd(q, q, q)
