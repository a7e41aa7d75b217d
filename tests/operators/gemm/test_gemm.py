"""gemm against float64 NumPy."""

import random

import numpy as np
import pytest
from operators.gemm.cases import (
    Gemm,
)
from operators.harness import AMD, GPU, NVIDIA, on
from operators.pairwise import pairwise

import kernelmill

WMMA = "emu-gfx1100"


def drawn(number, shape, pads, **traits):
    """`shape` steers dispatch to one of the defaults. Only the GPU has time for a large one."""
    draw = random.Random(number)
    m, n, k = {"skinny": (16, 64, 512), "small": (128, 128, 320), "large": (2048, 1792, 448)}[shape]
    step = 1 if traits["layout"] == "any" else 16

    def padded(name, size):
        return size - step * draw.randrange(1, 48 // step) if name in pads and size > 16 else size

    if shape == "skinny" and "m" in pads and (step == 1 or traits["a_layout"] == "row"):
        m = draw.randrange(1, 16)
    batches = [((), ()), ((2,), (2,)), ((2,), ())] + [((2, 1), (2,))] * (shape == "skinny")
    a_batch, b_batch = draw.choice(batches)
    gemm = Gemm(padded("m", m), padded("n", n), padded("k", k), a_batch=a_batch, b_batch=b_batch, **traits)
    return gemm.case(f"pair{number:02}")


def pairs(first, **axes):
    layouts = {"a_layout": ("row", "col"), "b_layout": ("row", "col"), "layout": ("aligned", "any")}
    combinations = pairwise(layouts | axes, lambda **_: True, seed=0)
    return [drawn(first + number, **traits) for number, traits in enumerate(combinations)]


DTYPES = ("fp16", "bf16", "fp8", "fp8_bf8", "bf8_fp8", "bf8")
PAIRS = pairs(0, dtype=DTYPES, shape=("skinny", "small"), pads=("", "mnk"))
HALF_PAIRS = pairs(20, dtype=DTYPES[:2], shape=("skinny", "small"), pads=("", "mnk"))
GPU_PAIRS = pairs(40, dtype=DTYPES, shape=("skinny", "small", "large"), pads=("", "m", "n", "k", "mnk"))
EDGES = [
    Gemm(1, 1, 1, layout="dense").case("one-element"),
    Gemm(5, 7, 0, layout="any").case("empty-sum"),
    Gemm(0, 8, 8).case("no-rows"),
    Gemm(8, 8, 8, a_batch=(0,)).case("empty-batch"),
    Gemm(33, 17, 40, c_layout="col").case("column-major-c"),
    Gemm(9, 9, 4097, layout="dense").case("k-4097"),
    Gemm(3, 5, 7, a_batch=(2, 1, 2, 1, 1, 1, 1, 1, 1, 2), b_batch=(3, 1, 1, 1, 1, 1, 1, 1, 2)).case(
        "batch-rank-10"
    ),
    Gemm(72, 24, 40, a_batch=(2, 1, 3), b_batch=(2, 1)).case("three-batch-dimensions"),
    Gemm(72, 8, 8, a_batch=(2, 1, 2, 1), b_batch=(2, 1, 2)).case("four-batch-dimensions"),
    Gemm(17 * 128 + 8, 136, 8).case("short-last-band"),
    Gemm(72, 24, 40).case("compact", config="compact", only="dtype == 'fp16'"),
]
CHOICES = [
    Gemm(72, 136, 328, a_layout="col", b_layout="row").case("choices-strided", every_choice=True),
    Gemm(40, 72, 144, "fp8", b_layout="row").case("choices-fp8", every_choice=True),
]
# wgmma moves a last tile back over its neighbour, and loads only the rows that a short A has.
RAGGED = [
    Gemm(m, 392, 136, "bf16", a, b, a_batch=(2,)).case(f"ragged-{m}-{a}-{b}", every_choice=True)
    for m, a, b in [(40, "row", "col"), (329, "row", "row"), (328, "col", "col")]
]
# The tile of eight waves, which dispatch takes only for results too large for an emulator.
EIGHT_WAVES = [
    Gemm(264, 136, k, dtype, a, b, terms=("scale_a", "bias")).case(
        f"eight-waves-{dtype}", only="tile.m == 256"
    )
    for dtype, a, b, k in [
        ("bf16", "col", "row", 200),
        ("fp16", "row", "col", 64),
        ("fp8_bf8", "row", "col", 272),
    ]
]
LARGE = [
    Gemm(4096, 4096, 4096, "bf16", layout="dense").case("square", every_row=False),
    Gemm(16, 4096, 4096, "bf16", layout="dense").case("skinny"),
    # A persistent block takes several tiles, with fewer steps along K than a tile has slabs to write.
    *(Gemm(4232, 2056, k).case(f"many-tiles-k{k}", every_row=False) for k in (8, 136)),
]


@pytest.mark.parametrize(
    ("target", "case"),
    on(PAIRS, AMD, NVIDIA)
    + on(HALF_PAIRS, WMMA)
    + on(GPU_PAIRS, GPU)
    + on(PAIRS, GPU, marks=[pytest.mark.sanitize]),
)
def test_every_pair_of_trait_values(bench, case):
    bench.verify(case)


@pytest.mark.parametrize(("target", "case"), on(EDGES, AMD, GPU) + on(EDGES[:2], NVIDIA) + on(LARGE, GPU))
def test_edges(bench, case):
    bench.verify(case)


@pytest.mark.parametrize(
    ("target", "case"),
    on(CHOICES, AMD, GPU) + on(RAGGED, GPU) + on(CHOICES[:1], NVIDIA, "emu-gfx950", "emu-gfx1201"),
)
def test_every_value_of_every_choice(bench, case):
    bench.verify(case)


@pytest.mark.parametrize(("target", "case"), on(EIGHT_WAVES[:2], AMD) + on(EIGHT_WAVES[::2], "emu-gfx950"))
def test_the_widest_buffered_tile(bench, case):
    assert "buffered_256x256" in bench.variants[case.key][0][0]
    bench.verify(case)


@pytest.mark.parametrize(("target", "case"), on([Gemm(520, 512, 40, b_layout="row").case("far-rows")], AMD))
def test_rows_that_buffers_cannot_reach_take_the_portable_pipeline(bench, case):
    a, b = np.ones((520, 40), np.float16), np.ones((40, 512), np.float16)
    assert "buffered" in bench.library.gemm.select(a, b)[0]
    for odd in (a[::-1], np.broadcast_to(a[0], a.shape)):
        assert "buffered" not in bench.library.gemm.select(odd, b)[0]
        assert (bench.library.gemm(odd, b) == 40).all()


@pytest.mark.parametrize(
    ("target", "case"), on([Gemm(40, 56, 9000).case("long-k", only="split_k == 16")], AMD)
)
def test_a_portable_split_k_can_do_without_a_workspace(bench, case):
    bench.verify(case)
    call = bench.library.gemm.prepare(np.ones((40, 2040), np.float16), np.ones((56, 2040), np.float16).T)
    (name,) = bench.variants[case.key][0]
    assert call.workspace_size([name]) > 0
    assert (call.run([name], workspace=np.empty(0, np.uint8)) == 2040).all()


def test_unpadded_instances_decline_k_4097_naming_the_guard(build_library):
    only = "operator == 'gemm' and dtype == 'fp16' and a_layout == 'row' and b_layout == 'row'"
    library = kernelmill.load(build_library("full", AMD, f"{only} and not (pad_m or pad_n or pad_k)"))
    with pytest.raises(kernelmill.NoInstanceError, match=r"k % \d+ == 0"):
        library.gemm(np.ones((256, 4097), np.float16), np.ones((4097, 256), np.float16))


FEW_TILES = [
    Gemm(329, 776, 16400, dtype).case(f"few-tiles-{dtype}", every_row=False) for dtype in ("bf16", "fp8")
]


@pytest.mark.parametrize(("target", "case"), on(FEW_TILES, GPU))
def test_a_split_k_gives_the_same_bits_on_every_run_and_can_do_without_a_workspace(bench, case):
    import torch

    inputs = bench.verify(case).inputs
    a, b = (
        torch.from_numpy(np.ascontiguousarray(each).view(np.uint8))
        .cuda()
        .view(getattr(torch, each.dtype.name))
        for each in (inputs["a"], inputs["b"].T)
    )
    call = bench.library.gemm.prepare(a, b.T)
    assert "wgmma" in call.select()[0] and call.workspace_size() > 0
    first = call.run().clone()
    assert all(torch.equal(call.run(), first) for _ in range(50))
    call.result.zero_()
    whole = call.run(workspace=torch.empty(0, dtype=torch.uint8, device="cuda"))
    torch.testing.assert_close(whole, first, rtol=2**-7, atol=0.05)
