"""Inputs that float32 attention gets right: the ends of each type's range, and NaN in hidden places."""

from dataclasses import replace

import ml_dtypes
import numpy as np
import pytest
from operators.attention.calls import Attention
from operators.harness import AMD, GPU, on

LOWEST_BF16 = float(ml_dtypes.finfo(ml_dtypes.bfloat16).min)
FLUSHING = "emu-gfx90a"


def fill(**values):
    def edit(inputs):
        for name, value in values.items():
            inputs[name][...] = value

    return edit


def ones(array):
    array[...] = 1


def counting(count):
    return np.arange(count)[:, None]


def call(queries, keys, dim, **options):
    return Attention((queries,), (keys,), heads=(1, 1), dims=(dim, dim), **options)


def known(dim):
    """Each is a direction, a call, and the value of every element of some outputs."""
    biased = {"dtype": "bf16", "bias": "elementwise"}
    masked_out = {"q": 0, "k": 0, "bias": LOWEST_BF16}
    return {
        "rounding-error-overflows-exp": ("fwd", call(17, 1, dim, edit=fill(q=50000, k=50000, v=1)), {"o": 1}),
        "scores-below-any-stand-in": (
            "fwd",
            call(17, 1, dim, dtype="bf16", edit=fill(q=-1e15, k=1e15, v=1)),
            {"o": 1},
        ),
        "sum-of-values-overflows": (
            "fwd",
            call(17, 65, dim, dtype="bf16", edit=fill(q=0, v=2.0**127)),
            {"o": 2.0**127},
        ),
        "lse-loses-the-sum": (
            "bwd",
            call(1, 4, dim, **biased, edit=fill(**masked_out, v=1), edit_gradient=ones),
            {"dv": 0.25},
        ),
        "splits-lose-the-sum": (
            "fwd",
            call(1, 513, dim, **biased, num_splits=2, edit=fill(**masked_out, v=counting(513))),
            {"o": 256},
        ),
        "float32-bias": (
            "fwd",
            call(1, 2, dim, **biased, bias_type="fp32", edit=fill(q=0, v=counting(2), bias=[1000, 1001])),
            {"o": 0.7311},
        ),
        "page-behind-a-window": (
            "fwd",
            call(1, 32, dim, page_size=16, mask="b:15,0", edit=fill(k=1, v=1)),
            {"o": 1},
        ),
    }


def known_on(target, dim):
    return [
        pytest.param(*each.values, expected, id=each.id, marks=each.marks)
        for name, (direction, made, expected) in known(dim).items()
        for each in on([made.case(direction, f"{name}-d{dim}")], target)
    ]


@pytest.mark.parametrize(
    ("target", "case", "expected"), known_on(AMD, 32) + known_on(GPU, 32) + known_on(GPU, 64)
)
def test_known_values(bench, case, expected):
    trial = bench.trial(case)
    for instances in bench.variants[case.key]:
        trial.verify([instances])
        for name, value in expected.items():
            np.testing.assert_allclose(trial.outputs[name].astype(np.float64), value, rtol=2.0**-8)


_, WIDER_BIAS, WIDER_RESULT = known(64)["float32-bias"]
FROM_COMPACT = WIDER_BIAS.case(
    "fwd", "compact-fp32-bias", config="compact", only="dtype == 'bf16' and hdim == 64"
)


@pytest.mark.parametrize(("target", "case"), on([FROM_COMPACT], AMD))
def test_compact_does_not_round_a_wider_bias(bench, case):
    test_known_values(bench, case, WIDER_RESULT)


def one_heavy_key(inputs):
    """Each other key has a weight of 5e-5 beside it, and together they have as much."""
    fill(q=0, k=0, v=1)(inputs)
    inputs["q"][..., 0], inputs["k"][..., 0, 0], inputs["v"][..., 0, :] = 1, 9.9, 0


SMALL_WEIGHTS = [
    call(17, 20001, 32, scale=1.0, edit=one_heavy_key).case("fwd", "small-weights"),
    call(64, 20000, 32, edit=fill(q=0), edit_gradient=ones).case("bwd", "small-weights"),
]


@pytest.mark.parametrize(("target", "case"), on(SMALL_WEIGHTS, FLUSHING))
def test_weights_that_would_be_subnormal_are_not_flushed(bench, case):
    outputs = bench.verify(case).outputs
    name, value = ("o", 0.5) if "o" in outputs else ("dv", 64 / 20000)
    np.testing.assert_allclose(outputs[name].astype(np.float64), value, rtol=0.005)


HEAVY_DROPOUT = [
    call(257, 1025, 32, dropout=rate, philox=(1, 0), edit=fill(q=0, v=1)).case("fwd", f"dropout-{rate}")
    for rate in (0.99, 0.999)
]


@pytest.mark.parametrize(("target", "case"), on(HEAVY_DROPOUT, AMD, GPU))
def test_dropout_keeps_the_mean(bench, case):
    # At least a thousand weights are kept, so a tenth is three standard deviations.
    assert bench.verify(case).outputs["o"].astype(np.float64).mean() == pytest.approx(1, abs=0.1)


def whole_range(seed):
    """Small integers times powers of two from all over the type's range. Float32 has their scores exactly."""
    draw = np.random.default_rng(seed)
    dtype = ("fp16", "bf16")[seed % 2]
    lowest, highest, largest_result = (-14, 14, 15) if dtype == "fp16" else (-105, 126, 127)
    while True:
        q, k, v, do = draw.integers(lowest, highest + 1, 4).tolist()
        # Scores of about 1, or so large that the highest alone count.
        scale = int(draw.choice([-4, draw.integers(-4, 100)])) - q - k
        products = [q + k, v + do, v + do + q, v + do + k]
        results = [do, v + do + q + scale, v + do + k + scale]
        fits = all(-90 <= power <= 105 for power in products) and -60 <= scale <= 60
        if fits and all(lowest - 10 <= power <= largest_result - 12 for power in results):
            break

    def scatter(array, power, most):
        array[...] = (
            np.random.default_rng([seed, power + 200]).integers(-most, most + 1, array.shape) * 2.0**power
        )

    def edit(inputs):
        for name, power, most in (("q", q, 1), ("k", k, 2), ("v", v, 3)):
            hidden = np.isnan(inputs[name])
            scatter(inputs[name], power, most)
            inputs[name][hidden] = np.nan

    queries = int(draw.integers(17, 70))
    return Attention(
        (queries,),
        (int(draw.integers(90, 140)),),
        (141,),
        heads=(2, 1),
        dims=(128, 128),
        dtype=dtype,
        scale=2.0**scale,
        mask=str(draw.choice(["b:9,0", "t:40,5", "b:-1,-1"])),
        edit=edit,
        edit_gradient=lambda array: scatter(array, do, 3),
    )


def whole_range_cases(seeds):
    for seed in seeds:
        made = whole_range(seed)
        yield made.case("fwd", f"range{seed}")
        yield replace(made, queries=(3,), num_splits=2).case("fwd", f"range{seed}-decoding")
        yield made.case("bwd", f"range{seed}")


@pytest.mark.parametrize(
    ("target", "case"),
    on(list(whole_range_cases(range(8))), AMD) + on(list(whole_range_cases(range(40))), GPU),
)
def test_any_magnitude(bench, case):
    bench.verify(case)


def lowest_in_some_rows(inputs):
    inputs["bias"][..., ::3, :] = np.finfo(np.float32).min if inputs["bias"].itemsize == 4 else LOWEST_BF16
    inputs["q"][...] = np.where(np.arange(inputs["q"].shape[2])[:, None] % 3, inputs["q"], 0)


HUGE_ROWS = Attention(
    (37, 20),
    (45, 70),
    heads=(4, 2),
    dims=(32, 32),
    dtype="bf16",
    bias="elementwise",
    edit=lowest_in_some_rows,
)
HUGE_ROW_CASES = [
    made.case("bwd", f"huge-rows-{name}")
    for name, made in {
        "dbias": replace(HUGE_ROWS, group=True, dbias=True, mask="b", dropout=0.3, bias_type="fp32"),
        "deterministic": replace(
            HUGE_ROWS, group=True, dbias=True, mask="t", dropout=0.3, deterministic=True
        ),
    }.items()
]


@pytest.mark.parametrize(("target", "case"), on(HUGE_ROW_CASES, AMD, GPU))
def test_rows_that_the_lowest_bias_hides_wholly(bench, case):
    bench.verify(case)


NAN_CALLS = [
    call(queries, 139, 128, mask="b:100,0", slots=(141,), num_splits=splits).case("fwd", f"nan-{queries}")
    for queries, splits in ((70, None), (3, 2))
]


@pytest.mark.parametrize(("target", "case"), on(NAN_CALLS, AMD, GPU))
@pytest.mark.parametrize("name", ["q", "k", "v"])
def test_a_nan_shows_in_the_rows_that_use_it(bench, case, name):
    trial = bench.trial(case)
    queries = trial.inputs["q"].shape[2]
    trial.inputs[name][0, 0, 1 if name == "q" else 137, 5] = np.nan
    for instances in bench.variants[case.key]:
        assert trial.run(instances) == []
        spoiled = np.flatnonzero(np.isnan(trial.outputs["o"][0, 0]).any(axis=1)).tolist()
        assert spoiled == [1] if name == "q" else {queries - 2, queries - 1} <= set(spoiled)
