"""fmha_bwd against the float64 reference."""

from dataclasses import replace

import numpy as np
import pytest
from operators.attention.calls import Attention
from operators.attention.cases import BACKWARD
from operators.attention.large import LARGE
from operators.harness import AMD, GPU, NVIDIA, on

PLAIN = Attention((70, 70), (139, 139))
CAUSAL = replace(PLAIN, mask="b")


def block_a_row(inputs):
    inputs["bias"][..., 5, :] = -np.inf


KNOWN_FAULTS = {
    "dropout-uses-the-forward-mask": replace(PLAIN, dropout=0.48, philox=(1234, 12)),
    "8-heads-on-2": replace(PLAIN, heads=(8, 2)),
    "bias-row-of-minus-infinity": replace(PLAIN, bias="elementwise", dbias=True, edit=block_a_row),
    **{
        f"causal-{mask}-{queries}x{keys}": Attention((queries,), (keys,), mask=mask)
        for mask in "tb"
        for queries, keys in ((3, 139), (5, 2))
    },
    "empty-sequences": Attention((1, 0, 1, 4), (3, 6, 5, 0), group=True, heads=(9, 3)),
    "no-keys": Attention((70, 70), (0, 77), (139, 139)),
    "no-keys-at-all": Attention((70,), (0,)),
    "no-queries": Attention((0,), (139,)),
    "one-dim": Attention((70,), (139,), dims=(1, 1), layout="dense"),
    "negative-scale": replace(CAUSAL, scale=-0.3),
    "zero-scale": replace(CAUSAL, scale=0.0),
    "window-of-one": replace(PLAIN, mask="t:0,0"),
    "window-wider-than-int32": replace(PLAIN, mask=f"b:{2**40},{2**32}"),
}
FAULTS = [call.case("bwd", name) for name, call in KNOWN_FAULTS.items()]

SERVED = [
    call.case("bwd", f"compact-{name}", config="compact", only="dtype == 'fp16' and hdim == 64")
    for name, call in {
        "plain": PLAIN,
        "whole-tiles": Attention((128,), (128,)),
        "dropout": replace(CAUSAL, dropout=0.3, philox=(7, 9)),
        "smaller-hdim": replace(CAUSAL, dims=(24, 8)),
        "bias-without-gradient": replace(PLAIN, group=True, bias="elementwise"),
    }.items()
]
CHOICES = [
    Attention((200,), (270,), heads=(2, 1), dims=(dim, dim), mask="b:150,20").case(
        "bwd", f"choices-d{dim}", every_choice=True
    )
    for dim in (32, 128, 64)
]
PIPELINES = [
    Attention((queries,), (keys,), heads=(2, 1), dims=(dim, dim), dtype="bf16", mask=mask).case("bwd", name)
    for name, queries, keys, dim, mask in (
        ("whole-tiles", 256, 256, 128, "0"),
        ("causal", 330, 401, 64, "b"),
        ("widest", 200, 150, 256, "t"),
    )
]
REPEATED = {
    AMD: Attention((40,), (300,), heads=(2, 1), dims=(32, 32), deterministic=True),
    GPU: Attention(
        (700,) * 2,
        (2100,) * 2,
        heads=(8, 2),
        dims=(128, 128),
        mask="b:1500,0",
        deterministic=True,
        exact_lse=False,
    ),
}


@pytest.mark.parametrize(
    ("target", "case"),
    on(BACKWARD, AMD)
    + on(BACKWARD[:4], NVIDIA)
    + on(BACKWARD[:4], GPU, marks=[pytest.mark.sanitize])
    + on(BACKWARD[4:], GPU),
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


@pytest.mark.parametrize(("target", "case"), on(PIPELINES, GPU, marks=[pytest.mark.sanitize]))
def test_every_pipeline(bench, case):
    bench.verify(case)


@pytest.mark.parametrize(
    ("target", "case"),
    on(
        [replace(call, exact_lse=False).case("bwd", name, every_row=False) for name, call in LARGE.items()],
        GPU,
    ),
)
def test_several_waves_of_blocks(bench, case):
    bench.verify(case)


@pytest.mark.parametrize(
    ("target", "case"),
    [
        each
        for target, call in REPEATED.items()
        for each in on([call.case("bwd", "again", every_row=False)], target)
    ],
)
def test_deterministic_runs_are_bit_identical(bench, case):
    trial = bench.verify(case)
    for instances in bench.variants[case.key]:
        results = set()
        for _ in range(30):
            assert trial.run(instances) == []
            results.add(hash(b"".join(array.tobytes() for array in trial.outputs.values())))
        assert len(results) == 1


@pytest.mark.parametrize(
    ("target", "case"),
    on([Attention((256,), (256,), dims=(32, 32), deterministic=True).case("bwd", "space")], AMD),
)
def test_deterministic_workspace_grows_no_faster_than_the_sequence(bench, case):
    def workspace(length):
        x, lse = np.empty((1, 2, length, 32), np.float16), np.empty((1, 2, length), np.float32)
        call = bench.library.fmha_bwd.prepare(x, x, x, x, x, lse, deterministic=True)
        return call.workspace_size(bench.variants[case.key][0])

    assert workspace(2**20) <= 1.01 * 16 * workspace(2**16)
