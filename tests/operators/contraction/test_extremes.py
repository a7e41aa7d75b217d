"""contraction over each type's whole range, with NaN, and with a C that overlaps."""

import ml_dtypes
import numpy as np
import pytest
from operators.contraction.cases import packed
from operators.harness import AMD, GPU, NVIDIA, on
from operators.whole_range import around, assert_rounded, exponents

PADDED = {"permuted": ("a", "b0", "b1", "c")}
SHAPES = [
    packed(1, 40, 24, 40, 24, "bf16", **PADDED).case("extreme-bf16"),
    packed(1, 37, 21, 75, 9, "fp16", **PADDED).case("extreme-unaligned"),
]


@pytest.mark.parametrize(("target", "case"), on(SHAPES, AMD, GPU) + on(SHAPES[:1], NVIDIA))
def test_any_magnitude_is_right_and_nan_keeps_to_its_row_or_column(bench, case):
    trial, random = bench.trial(case), np.random.default_rng(case.seed)
    a, b0, b1 = (trial.inputs[name][0] for name in ("a", "b0", "b1"))
    (m, k), (o, n), limits = a.shape, b1.shape, ml_dtypes.finfo(a.dtype)
    lowest, highest = exponents(a.dtype)
    for special in (np.nan, np.inf, 0):
        # The operands range freely. The intermediate stays within their type, as between two GEMMs.
        along_k, along_n = random.integers(lowest, highest, k), random.integers(lowest // 4, highest // 4, n)
        a[...] = around(
            random, along_k + random.integers(lowest // 4, highest // 4, (m, 1)), a.shape, a.dtype, 1
        )
        b0[...] = around(random, along_n[:, None] - along_k, b0.shape, a.dtype, 1)
        b1[...] = around(
            random, random.integers(lowest // 2, highest // 2, (o, 1)) - along_n, b1.shape, a.dtype
        )
        row, col = random.integers(m), random.integers(o)
        first, second, third = (each.astype(np.float64) for each in (a, b0, b1))
        middle = first @ second.T
        slack = float(limits.eps) * np.abs(middle) + 2.0**-19 * np.abs(first) @ np.abs(second).T
        exact, noise = middle @ third.T, (slack + float(limits.smallest_subnormal)) @ np.abs(third).T
        touched = np.zeros((m, o), bool)
        if special:
            a[row, -1] = b1[col, -1] = special
            touched[row] = touched[:, col] = True
        for instances in bench.variants[case.key]:
            assert not trial.run(instances)
            c = trial.outputs["c"][0]
            assert not np.isfinite(c[touched].astype(np.float32)).any()
            assert_rounded(c[~touched], exact[~touched], noise[~touched] + n * 2.0**-126)


@pytest.mark.parametrize(("target", "case"), on(SHAPES[:1], AMD))
def test_a_c_that_overlaps_is_refused(bench, case):
    inputs = {name: np.ones((1, 24, 24), ml_dtypes.bfloat16) for name in ("a", "b0", "b1")}
    for name, c in inputs.items():
        with pytest.raises(ValueError, match=f"c overlaps {name}"):
            bench.library.contraction(**inputs, c=c)
