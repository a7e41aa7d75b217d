"""contraction against numpy.einsum in float64."""

import random
import zlib
from dataclasses import dataclass

import numpy as np
import pytest
from operators.harness import AMD, GPU, NVIDIA, Case, on

WMMA = "emu-gfx1100"
TENSORS = {"a": "gmk", "b0": "gnk", "b1": "gon", "c": "gmo"}


@dataclass(frozen=True)
class Contraction:
    """Tensors in `permuted` have a random order but for the last dimension. `scrambled` moves that too."""

    g: tuple
    m: tuple
    n: tuple
    k: tuple
    o: tuple
    dtype: str = "fp16"
    permuted: tuple = ()
    scrambled: tuple = ()

    def make(self, buffers, module):
        tensors = {}
        for name, groups in TENSORS.items():
            shape = [length for group in groups for length in getattr(self, group)]
            order, place = list(range(len(shape))), buffers.output if name == "c" else buffers.random
            if name in self.scrambled:
                buffers.generator(f"{name}'s order").shuffle(order)
            layout = "any" if name in self.scrambled else "aligned" if name in self.permuted else "dense"
            stored = place(name, tuple(shape[i] for i in order), self.dtype, layout)
            tensors[name] = stored.transpose(np.argsort(order))
        return tensors | {"dims": tuple(len(getattr(self, group)) for group in "gmnko")}

    def case(self, name, **options):
        return Case(f"contraction-{name}", "contraction", self.make, zlib.crc32(name.encode()), **options)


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


def packed(g, m, n, k, o, dtype="fp16", **strides):
    return Contraction((g,), (m,), (n,), (k,), (o,), dtype, **strides)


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
