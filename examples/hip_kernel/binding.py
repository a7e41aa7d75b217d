"""axpy: the Python call, and what the profiler needs to know of it."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from kernelmill.library import Array, Binder, Binding
from kernelmill.profile import Check, Maker, Option, Problem, Sampler, Work, integer

OPTIONS = (Option("n", integer(), 2**20, "elements"),)


def bind(call: Binder, alpha: float, x: Array, b: Array, *, y: Array = None) -> Binding:
    """Returns alpha·x + b."""
    x = call.input("x", x, (None,), "fp32")
    views = {"x": x, "b": call.input("b", b, x.shape, "fp32"), "y": call.output("y", y, x.shape, "fp32")}
    if x.shape[0] > 1 and any(view.strides != (1,) for view in views.values()):
        raise ValueError("x, b and y must be contiguous")
    return Binding({"n": x.shape[0], "alpha": alpha, **views}, views["y"].array)


def inputs(problem: Problem, make: Maker) -> dict[str, Any]:
    return {"alpha": 1.5, **{name: make.random((problem["n"],), "fp32") for name in "xb"}}


def checks(inputs: Mapping[str, Any], outputs: Mapping[str, Any], sample: Sampler) -> Iterator[Check]:
    places = sample.rows(len(inputs["x"]))
    product, b = inputs["alpha"] * inputs["x"][places].astype(np.float64), inputs["b"][places]
    yield Check("y", (places,), product + b, 2.0**-23 * (np.abs(product) + np.abs(b)))


def work(problem: Problem) -> Work:
    return Work(flops=2 * problem["n"], bytes=12 * problem["n"])
