"""cutlass_gemm: the Python call, and what the profiler needs to know of it."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from kernelmill.library import Array, Binder, Binding
from kernelmill.profile import Check, Maker, Option, Problem, Sampler, Work, integer

OPTIONS = (
    Option("m", integer(), 4096, "rows of a and c"),
    Option("n", integer(), 4096, "rows of b, and columns of c"),
    Option("k", integer(1), 4096, "columns of a and b"),
)


def bind(call: Binder, a: Array, b: Array, *, c: Array = None) -> Binding:
    """Returns a·bᵀ in float32."""
    a = call.input("a", a, (None, None), "fp16")
    b = call.input("b", b, (None, a.shape[1]), "fp16")
    (m, k), n = a.shape, b.shape[0]
    c = call.output("c", c, (m, n), "fp32")
    return Binding({"m": m, "n": n, "k": k, "a": a, "b": b, "c": c}, c.array)


def inputs(problem: Problem, make: Maker) -> dict[str, Any]:
    m, n, k = (problem[name] for name in "mnk")
    return {"a": make.random((m, k), "fp16"), "b": make.random((n, k), "fp16")}


def checks(inputs: Mapping[str, Any], outputs: Mapping[str, Any], sample: Sampler) -> Iterator[Check]:
    rows = sample.rows(len(inputs["a"]))
    a, b = inputs["a"][rows].astype(np.float64), inputs["b"].astype(np.float64)
    # Tensor cores truncate as they accumulate, so float32's error grows with the length of the sum.
    tolerance = 2.0**-23 * (8 + math.sqrt(a.shape[1])) * (np.abs(a) @ np.abs(b).T)
    yield Check("c", (rows,), a @ b.T, tolerance)


def work(problem: Problem) -> Work:
    m, n, k = (problem[name] for name in "mnk")
    return Work(flops=2 * m * n * k, bytes=2 * (m + n) * k + 4 * m * n)
