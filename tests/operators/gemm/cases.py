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

    def make(self, buffers, module):
        a, b = OPERANDS.get(self.dtype, (self.dtype, self.dtype))
        c = "fp16" if self.dtype == "fp16" else "bf16"
        batch = np.broadcast_shapes(self.a_batch, self.b_batch)
        return {
            "a": buffers.random("a", (*self.a_batch, self.m, self.k), a, self.layout, self.a_layout == "col"),
            "b": buffers.random("b", (*self.b_batch, self.k, self.n), b, self.layout, self.b_layout == "col"),
            "c": buffers.output("c", (*batch, self.m, self.n), c, self.layout, self.c_layout == "col"),
        }

    def case(self, name, **options):
        return Case(f"gemm-{name}", "gemm", self.make, zlib.crc32(name.encode()), **options)
