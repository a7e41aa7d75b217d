"""Calls of add_rmsnorm2d_rdquant for the harness."""

import random
import zlib
from collections.abc import Callable
from dataclasses import dataclass

from operators.harness import Case
from operators.pairwise import pairwise


@dataclass(frozen=True)
class Norm:
    m: int
    n: int
    dtype: str = "fp16"
    quant: str = "int8"
    save_x: bool = True
    layout: str = "aligned"
    transposed: tuple = ()
    eps: float = 1e-5
    edit: Callable | None = None

    def make(self, buffers, module):
        def matrix(place, name, element):
            return place(name, (self.m, self.n), element, self.layout, name in self.transposed)

        inputs = {name: matrix(buffers.random, name, self.dtype) for name in "ab"}
        inputs["gamma"] = buffers.random("gamma", (self.n,), self.dtype, self.layout)
        inputs["qy"] = matrix(buffers.output, "qy", self.quant)
        inputs["yscale"] = buffers.output("yscale", (self.m,), "fp32", self.layout)
        inputs["x"] = matrix(buffers.output, "x", self.dtype) if self.save_x else None
        if self.edit:
            self.edit(inputs)
        return inputs | {"eps": self.eps, "quant": self.quant}

    def case(self, name, **options):
        return Case(name, "add_rmsnorm2d_rdquant", self.make, zlib.crc32(name.encode()), **options)


def drawn(number, dtype, quant, save_x, pad_n, passes, layout):
    draw = random.Random(number)
    n = draw.choice([128, 512, 1024, 2048, 4096, 5120, 8192] if passes == "one" else [16384, 24576])
    if layout == "any":
        n = 256 if passes == "one" else draw.choice([2048, 9216])
    if pad_n:
        n -= draw.randrange(1, 120, 2) if layout == "any" else draw.randrange(8, 120, 8)
    transposed = tuple(name for name in ("a", "b", "qy", "x") if layout == "any" and draw.random() < 0.3)
    eps = draw.choice([1e-5, 1e-6, 0.5])
    # The cheapest instance is often a wider, padded one.
    only = None if layout == "any" else f"passes == '{passes}' and pad_n == {str(pad_n).lower()}"
    return Norm(draw.randint(1, 37), n, dtype, quant, save_x, layout, transposed, eps).case(
        f"pair{number:02}", only=only
    )


def zero_a_row(inputs):
    inputs["a"][1], inputs["b"][1] = 0, 0
    inputs["b"][2] = -inputs["a"][2]


def magnify(inputs):
    """Squares far past fp16's range, and a row far below 1."""
    inputs["a"][0] *= 10_000
    inputs["a"][1] *= 1e-3
    inputs["b"][1] *= 1e-3


AXES = {
    "dtype": ("fp16", "bf16"),
    "quant": ("int8", "fp8"),
    "save_x": (False, True),
    "pad_n": (False, True),
    "passes": ("one", "three"),
    "layout": ("aligned", "any"),
}
PAIRS = [drawn(number, **traits) for number, traits in enumerate(pairwise(AXES, lambda **_: True, seed=0))]
FAULTS = [
    Norm(3, 16384).case("width-16384"),
    Norm(5, 1000, edit=magnify).case("large-and-small-rows"),
    Norm(4, 1, layout="dense").case("width-1"),
    Norm(0, 1000).case("no-rows"),
    *(Norm(19, n, dtype="bf16").case(f"width-{n}") for n in (128, 512, 1024, 2048, 4096, 5120, 8192)),
]
ZEROS = [
    Norm(4, 1000, quant=quant, eps=eps, edit=zero_a_row).case(f"zeros-{quant}-eps-{eps}")
    for quant, eps in (("int8", 1e-5), ("fp8", 1e-5), ("int8", 0.0))
]
SERVED = [
    Norm(7, n, save_x=False).case(f"compact-{n}", config="compact", only="dtype == 'fp16'")
    for n in (8, 1024, 9001)
]
CHOICES = [Norm(21, n).case(f"choices-{n}", every_choice=True) for n in (120, 3000)]
