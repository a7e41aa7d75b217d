"""add_rmsnorm2d_rdquant against the float64 reference."""

import numpy as np
import pytest
from operators.harness import AMD, GPU, NVIDIA, on
from operators.norm.cases import CHOICES, FAULTS, PAIRS, SERVED, ZEROS, Norm


@pytest.mark.parametrize(
    ("target", "case"), on(PAIRS, AMD) + on(PAIRS[:3], NVIDIA) + on(PAIRS, GPU, marks=[pytest.mark.sanitize])
)
def test_every_pair_of_trait_values(bench, case):
    bench.verify(case)


@pytest.mark.parametrize(("target", "case"), on(FAULTS + SERVED + CHOICES, AMD, GPU))
def test_widths_served_calls_and_choices(bench, case):
    bench.verify(case)


@pytest.mark.parametrize(("target", "case"), on(ZEROS, AMD, GPU))
def test_a_row_of_zeros_gives_zeros(bench, case):
    outputs = bench.verify(case).outputs
    assert not outputs["qy"][1:3].astype(np.float32).any()
    assert outputs["yscale"][1:3].tolist() == [0, 0]


@pytest.mark.parametrize("case", [Norm(5, 1000, quant="fp8").case("fp8-range")], ids=["fp8"])
@pytest.mark.parametrize(
    ("target", "largest"), [(AMD, 240), ("emu-gfx950", 448), pytest.param(GPU, 448, marks=pytest.mark.gpu)]
)
def test_fp8_follows_the_target(bench, case, largest):
    qy = bench.verify(case).outputs["qy"]
    assert np.abs(qy.astype(np.float32)).max(axis=1).tolist() == [largest] * 5


@pytest.mark.parametrize(("target", "case"), on([Norm(70_000, 128).case("many-rows", every_row=False)], GPU))
def test_more_rows_than_a_grid_dimension(bench, case):
    bench.verify(case)
