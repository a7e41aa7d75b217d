"""gemm's int8, its scales and bias, and the type of its result."""

import numpy as np
import pytest
from operators.gemm.cases import Gemm
from operators.harness import AMD, GPU, NVIDIA, on
from operators.norm.cases import Norm
from warp.catalogue import GPUS

ALL = ("scale_a", "scale_b", "bias")
INT8 = Gemm(72, 40, 208, "int8", terms=ALL, out_dtype="fp16").case("int8")
TERMS = [
    Gemm(72, 40, 80, "fp8", terms=ALL, out_dtype="fp16", a_batch=(2,)).case("fp8-terms"),
    Gemm(40, 24, 72, "fp16", terms=("bias",)).case("fp16-bias"),
    Gemm(5, 7, 0, layout="any", terms=("scale_b", "bias")).case("bias-alone"),
    Gemm(37, 21, 75, "int8", "col", "row", "any", terms=("scale_a",)).case("int8-unaligned"),
]
# Several jobs for each block, halves of tiles, and splits along k with a short last one.
ON_GPU = [
    Gemm(m, n, k, dtype, terms=ALL, out_dtype=out).case(f"{dtype}-{m}-{n}-{k}", every_row=False)
    for dtype, out in (("bf16", None), ("fp8", "fp16"), ("bf8_fp8", None), ("int8", None))
    for m, n, k in ((4232, 2056, 144), (17, 1000, 8208), (329, 776, 16400), (2100, 2312, 4112))
] + [
    Gemm(329, 392, 2064, dtype, terms=ALL).case(f"choices-{dtype}-terms", every_choice=True)
    for dtype in ("fp8", "int8")
]


@pytest.mark.parametrize(("target", "case"), on([INT8], *(f"emu-{name}" for name in GPUS), GPU))
def test_int8_runs_on_every_target(bench, case):
    bench.verify(case)


@pytest.mark.parametrize(
    ("target", "case"), on(TERMS, AMD, GPU) + on(TERMS[:1], NVIDIA, "emu-gfx950") + on(ON_GPU, GPU)
)
def test_scales_and_bias_come_before_the_one_rounding(bench, case):
    bench.verify(case)


@pytest.mark.parametrize(("target", "case"), on([INT8], AMD))
def test_int8_sums_are_exact_up_to_the_longest_k(bench, case):
    def cancelling(k):
        """The sum passes 2^24, where float32 would drop the 1 that is then added, and comes back."""
        a, b = np.full((1, k), 127, np.int8), np.full((8, k), 127, np.int8).T
        b[k // 2 :] = -127
        a[0, k // 2 - 1 : k // 2 + 1] = 1, 0
        b[k // 2 - 1] = 1
        return bench.library.gemm(a, b)

    assert (cancelling(4352) == 1).all()
    with pytest.raises(ValueError, match="only up to 131071"):
        cancelling(131_072)


@pytest.mark.parametrize(("target", "cases"), [(AMD, [Norm(72, 208, "bf16").case("feeds-gemm"), INT8])])
def test_the_norms_results_go_in_as_they_come_out(bench, cases):
    inputs = bench.trial(cases[0]).inputs
    qy, yscale, _ = bench.library.add_rmsnorm2d_rdquant(**inputs)
    weight = bench.trial(INT8).inputs["b"]
    found = bench.library.gemm(qy, weight, yscale, np.float32([[0.25]]), out_dtype=np.float16)
    x = inputs["a"].astype(np.float64) + inputs["b"].astype(np.float64)
    y = x / np.sqrt(np.mean(x * x, axis=1, keepdims=True) + 1e-5) * inputs["gamma"].astype(np.float64)
    expected = 0.25 * y @ weight
    assert found.dtype == np.float16
    assert np.linalg.norm(found - expected) < 0.02 * np.linalg.norm(expected)  # what quantising to int8 loses


@pytest.mark.parametrize(("target", "case"), on(TERMS[1:2], AMD))
def test_wrong_terms_are_refused(bench, case):
    a, b, memory = (
        np.ones((40, 72), np.float16),
        np.ones((24, 72), np.float16).T,
        np.ones((40, 12), np.float32),
    )
    for options, message in [
        ({"scale_a": np.ones(24, np.float32)}, r"must be \[40\], \[40, 1\] or one element"),
        ({"scale_b": np.ones((24, 1), np.float32)}, r"must be \[24\], \[1, 24\] or one element"),
        ({"bias": np.ones(24, np.float16)}, "bias must be float32"),
        ({"out_dtype": "bf16"}, "fp16 inputs give fp16"),
        ({"scale_a": memory[:, 0], "c": memory.view(np.float16)}, "c overlaps scale_a"),
    ]:
        with pytest.raises(ValueError, match=message):
            bench.library.gemm(a, b, **options)
