"""gemm over each type's whole range, with infinities and NaN, and with a C that overlaps."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from operators.gemm.cases import Gemm
from operators.harness import AMD, GPU, NVIDIA, on
from operators.whole_range import SPECIALS, around, assert_rounded, exponents

# The harness pads every row with NaN, which a tile that crosses an edge must not pick up.
SHAPES = [
    Gemm(40, 24, 72, "fp16").case("extreme-fp16"),
    Gemm(40, 24, 72, "bf16", "col", "row").case("extreme-bf16"),
    Gemm(37, 21, 75, "bf16", layout="any").case("extreme-unaligned"),
    Gemm(40, 24, 80, "fp8_bf8").case("extreme-fp8"),
]


@pytest.mark.parametrize(("target", "case"), on(SHAPES, AMD, GPU) + on(SHAPES[1:2], NVIDIA))
def test_any_magnitude_is_right_and_nan_keeps_to_its_row_or_column(bench, case):
    trial, random = bench.trial(case), np.random.default_rng(case.seed)
    a, b = trial.inputs["a"], trial.inputs["b"]
    (m, k), n = a.shape, b.shape[1]
    for special in SPECIALS:
        # The operands range freely. Their products stay within float32, as its own sums need.
        lowest, highest = exponents(a.dtype)
        along_k = random.integers(lowest, highest, k) * (a.dtype.name == "bfloat16")
        reach = min(highest, 50)
        a[...] = around(random, along_k + random.integers(-reach, reach, (m, 1)), a.shape, a.dtype)
        b[...] = around(random, random.integers(-reach, reach, n) - along_k[:, None], b.shape, b.dtype)
        a[random.integers(m), random.integers(k)] = b[random.integers(k), random.integers(n)] = special
        left, right = a.astype(np.float64), b.astype(np.float64)
        with np.errstate(invalid="ignore"):
            terms = left[:, :, None] * right
            exact, size = terms.sum(axis=1), np.abs(terms).sum(axis=1)
        for instances in bench.variants[case.key]:
            assert not trial.run(instances)
            unit = 2.0**-11 if a.itemsize == 1 and "wgmma" in instances[0] else 2.0**-19
            assert_rounded(trial.outputs["c"], exact, unit * size + k * 2.0**-126)


@pytest.mark.parametrize(
    ("target", "case"), on([Gemm(1, 129, 129, b_layout="row", layout="dense").case("in-place")], AMD)
)
def test_a_c_that_overlaps_is_refused_and_nothing_is_written(bench, case):
    a, b = np.ones((1, 129), np.float16), np.ones((129, 129), np.float16)
    for inputs, c, message in [
        ((a, b), a, "c overlaps a"),
        ((a, b), b[-1:], "c overlaps b"),
        ((b[:2], b[:, :2]), as_strided(a, (2, 2), (2, 2)), "c overlaps itself"),
    ]:
        with pytest.raises(ValueError, match=message):
            bench.library.gemm(*inputs, c=c)
    assert (a == 1).all() and (b == 1).all()
    side_by_side = np.ones((2, 258), np.float16)
    assert (bench.library.gemm(side_by_side[:, :129], b, c=side_by_side[:, 129:]) == 129).all()
