"""Calls of contraction for the harness."""

import zlib
from dataclasses import dataclass

import numpy as np
from operators.harness import Case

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


def packed(g, m, n, k, o, dtype="fp16", **strides):
    return Contraction((g,), (m,), (n,), (k,), (o,), dtype, **strides)
