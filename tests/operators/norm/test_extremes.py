"""The norm over each type's whole range, with infinities and NaN, and in place."""

import ml_dtypes
import numpy as np
import pytest
from operators.harness import AMD, GPU, NVIDIA, on
from operators.norm.cases import Norm
from operators.whole_range import SPECIALS, around, assert_right, assert_rounded, exponents

from kernelmill.profile import rounding_error

# Several rows to a wave, a wave or several to a row, several such rows to a block, three passes, and scalars.
SHAPES = [Norm(19, n, "bf16").case(f"extreme-{n}") for n in (120, 1000, 2040, 4000)] + [
    Norm(5, 8200, "bf16").case("extreme-three-passes"),
    Norm(19, 77, "bf16", "fp8", layout="any").case("extreme-scalars"),
    Norm(19, 1000, "fp16").case("extreme-fp16"),
]


def run_and_compare(trial, instances):
    assert not trial.run(instances)
    found, inputs = trial.outputs, trial.inputs
    qmax = 127 if inputs["quant"] == "int8" else float(ml_dtypes.finfo(found["qy"].dtype).max)
    a, b, gamma = (inputs[name].astype(np.float64) for name in ("a", "b", "gamma"))
    with np.errstate(all="ignore"):
        right = trial.operator.module.reference.add_rmsnorm2d_rdquant(a, b, gamma, inputs["eps"], qmax)
    # GPUs flush float32's subnormal results to zero.
    assert_rounded(found["yscale"], right.yscale, 2.0**-18 * right.yscale + 2.0**-126)
    assert_rounded(found["x"], right.x, 2.0**-23 * np.abs(right.x) + 2.0**-126)
    usable = np.isfinite(right.yscale)
    qy = right.qy[usable]
    assert_right(found["qy"][usable], qy, rounding_error(qy, found["qy"].dtype) + 2.0**-18 * np.abs(qy))


@pytest.mark.parametrize(("target", "case"), on(SHAPES, AMD, GPU) + on(SHAPES[2:3], NVIDIA))
def test_any_magnitude_is_right_and_no_nan_is_lost(bench, case):
    trial, random = bench.trial(case), np.random.default_rng(case.seed)
    a, b, gamma = (trial.inputs[name] for name in ("a", "b", "gamma"))
    (m, n), (lowest, highest) = a.shape, exponents(a.dtype)
    for gamma_power, special in [(0, 0), (lowest, 0), (highest, 0), *((0, each) for each in SPECIALS[:2])]:
        powers = random.integers(lowest + 12, highest - 4, (m, 1))
        a[...], b[...] = (around(random, powers, a.shape, a.dtype) for _ in "ab")
        gamma[...] = around(random, gamma_power, n, a.dtype)
        gamma[random.integers(n)] = special
        a[0], b[0], a[1], b[1], a[2] = 0, 0, 0, 0, np.nan
        a[1, -1], b[3, 0] = np.nan, random.choice(SPECIALS)
        run_and_compare(trial, bench.variants[case.key][0])


@pytest.mark.parametrize(("target", "case"), on([Norm(1, 2, layout="dense").case("nan-gamma")], AMD, GPU))
def test_a_nan_in_gamma_shows_in_the_scale(bench, case):
    trial = bench.trial(case)
    trial.inputs["a"][...], trial.inputs["b"][...], trial.inputs["gamma"][...] = 1, 0, [np.nan, 1]
    assert not trial.run([])
    assert np.isnan(trial.outputs["yscale"]).all()


@pytest.mark.parametrize("replaced", ["a", "b"])
@pytest.mark.parametrize(("target", "case"), on([SHAPES[2], SHAPES[4]], AMD))
def test_x_may_replace_an_input(bench, case, replaced):
    trial = bench.trial(case)
    trial.inputs["a"][1] *= 2.0**100  # read twice
    trial.verify([[]])
    inputs = {name: trial.inputs[name].copy() for name in ("a", "b", "gamma")}
    found = bench.library.add_rmsnorm2d_rdquant(**inputs, x=inputs[replaced])
    for result, name in zip(found, ("qy", "yscale", "x"), strict=True):
        assert result.tobytes() == trial.outputs[name].tobytes()


@pytest.mark.parametrize(("target", "case"), on(SHAPES[:1], AMD))
def test_other_overlaps_are_refused(bench, case):
    memory = np.zeros((5, 120), ml_dtypes.bfloat16)
    a, b, gamma = memory[:4], memory[:4].copy(), memory[0].copy()
    qy = np.zeros((4, 120), np.int8)
    for outputs, message in [
        ({"x": memory[1:]}, "x overlaps a"),
        ({"qy": a.view(np.int8)[:, :120]}, "qy overlaps a"),
        ({"qy": qy, "yscale": qy[0, :16].view(np.float32)}, "yscale overlaps qy"),
        ({"yscale": gamma[:8].view(np.float32)}, "yscale overlaps gamma"),
    ]:
        with pytest.raises(ValueError, match=message):
            bench.library.add_rmsnorm2d_rdquant(a, b, gamma, **outputs)
