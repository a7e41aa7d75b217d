"""Calls of gemm for the harness."""

import zlib
from dataclasses import dataclass

import numpy as np
from operators.harness import Case

OPERANDS = {"fp8_bf8": ("fp8", "bf8"), "bf8_fp8": ("bf8", "fp8")}


@dataclass(frozen=True)
class Gemm:
    m: int
    n: int
    k: int
    dtype: str = "fp16"
    a_layout: str = "row"
    b_layout: str = "col"
    layout: str = "aligned"
    a_batch: tuple = ()
    b_batch: tuple = ()
    c_layout: str = "row"
    terms: tuple = ()  # which of scale_a, scale_b and bias the call has
    out_dtype: str | None = None

    def make(self, buffers, module):
        a, b = OPERANDS.get(self.dtype, (self.dtype, self.dtype))
        c = self.out_dtype or ("fp16" if self.dtype == "fp16" else "bf16")
        batch = np.broadcast_shapes(self.a_batch, self.b_batch)
        inputs = {
            "a": buffers.random("a", (*self.a_batch, self.m, self.k), a, self.layout, self.a_layout == "col"),
            "b": buffers.random("b", (*self.b_batch, self.k, self.n), b, self.layout, self.b_layout == "col"),
            "c": buffers.output("c", (*batch, self.m, self.n), c, self.layout, self.c_layout == "col"),
        }
        if self.dtype == "int8" and not buffers.blank:
            for name in "ab":
                inputs[name][...] = buffers.generator(name).integers(-128, 128, inputs[name].shape)
        for name in self.terms:
            # Every other element, so that strides count. Small, so that int8's results fit fp16.
            inputs[name] = buffers.random(name, (2 * (self.m if name == "scale_a" else self.n),), "fp32")[::2]
            if self.dtype == "int8" and name != "bias":
                inputs[name] /= 64
        return inputs | {"out_dtype": self.out_dtype}

    def case(self, name, **options):
        return Case(f"gemm-{name}", "gemm", self.make, zlib.crc32(name.encode()), **options)
