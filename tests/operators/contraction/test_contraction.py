"""contraction against numpy.einsum in float64."""

import random

import numpy as np
import pytest
from operators.contraction.cases import TENSORS, Contraction, packed
from operators.harness import AMD, GPU, NVIDIA, on

WMMA = "emu-gfx1100"


def drawn(number):
    """Random ranks, lengths and strides. Even numbers end each group on whole vectors."""
    draw = random.Random(number)

    def group(most, last):
        lengths = [last]
        for _ in range(draw.randrange(4)):
            lengths.insert(0, draw.randint(1, max(1, min(5, most // np.prod(lengths)))))
        return tuple(lengths)

    m, n, k, o = (group(150, draw.randint(1, 20) if number % 2 else draw.choice([8, 16, 24])) for _ in "mnko")
    general = tuple(name for name in TENSORS if draw.random() < 0.7)
    strides = {"scrambled" if number % 2 else "permuted": general}
    dtype = draw.choice(["fp16", "bf16"])
    return Contraction(group(4, draw.randint(1, 2)), m, n, k, o, dtype, **strides).case(f"random{number:02}")


RANDOM = [drawn(number) for number in range(24)]
PACKED = [
    Contraction((2, 1), (4, 32), (2, 2, 32), (8, 8), (4, 16)).case("merged-64"),
    packed(1, 128, 192, 128, 128, "bf16").case("whole-128"),
    packed(2, 130, 72, 40, 56, "bf16").case("padded-64"),
    packed(1, 50, 136, 104, 136).case("padded-128"),
    packed(1, 259, 139, 67, 9).case("odd-128"),
    packed(1, 257, 131, 64, 64).case("odd-64"),
    packed(1, 70, 72, 200, 24).case("long-k"),
    packed(2, 33, 67, 65, 9, scrambled=tuple(TENSORS)).case("transposed"),
]
EDGES = [
    packed(1, 1, 1, 1, 1).case("one-element"),
    packed(2, 5, 0, 8, 8).case("empty-n"),
    packed(2, 5, 8, 0, 8).case("empty-k"),
    packed(0, 5, 8, 8, 8).case("empty-batch"),
    packed(1, 24, 40, 16, 8).case("compact", config="compact", only="dtype == 'fp16'"),
]
CHOICES = [packed(1, 100, 136, 56, 72).case("choices", every_choice=True)]
LARGE = [
    packed(4, 2048, 2048, size, size, "bf16").case(f"large-{size}", every_row=False) for size in (64, 128)
] + [
    # A persistent block takes several tiles, of one step along N or of a few.
    packed(150, 264, n, 72, 136).case(f"many-tiles-n{n}", every_row=False)
    for n in (8, 264)
]


@pytest.mark.parametrize(
    ("target", "case"),
    on(RANDOM[:6], AMD)
    + on(RANDOM[6:10], NVIDIA)
    + on(RANDOM[10:14], WMMA)
    + on(RANDOM, GPU, marks=[pytest.mark.sanitize]),
)
def test_random_shapes_ranks_and_strides(bench, case):
    bench.verify(case)


@pytest.mark.parametrize(
    ("target", "case"), on(PACKED, AMD, NVIDIA, GPU) + on(PACKED[2:7], WMMA) + on(LARGE, GPU)
)
def test_dispatch_finds_the_packed_case(bench, case):
    call = bench.verify(case).on_host.describe()
    assert [call.traits[f"{name}_layout"] for name in TENSORS] == ["packed"] * 4


@pytest.mark.parametrize(("target", "case"), on(EDGES + CHOICES, AMD, GPU) + on(CHOICES, NVIDIA))
def test_edges_and_choices(bench, case):
    bench.verify(case)
