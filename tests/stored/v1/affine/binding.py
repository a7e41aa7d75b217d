"""affine: the Python call, and the problems that the profiler makes for it."""

from typing import Any

from kernelmill.library import Array, Binder, Binding
from kernelmill.profile import Maker, Option, Problem, Work, integer, number

from . import reference


def bind(call: Binder, x: Array, bias: Array, alpha: float = 1.0) -> Binding:
    """Returns alpha * x + bias, for x [m, n] and bias [n]."""
    x = call.input("x", x, (None, None))
    m, n = x.shape
    dtype, roles = call.dtype(element=x)
    bias = call.input("bias", bias, (n,), roles["element"])
    y = call.output("y", None, (m, n), roles["element"])
    arguments = {"dtype": dtype, "m": m, "n": n, "alpha": alpha, "x": x, "bias": bias, "y": y}
    return Binding(arguments, y.array)


OPTIONS = (
    Option("m", integer(), 16, "rows"),
    Option("n", integer(), 2048, "columns"),
    Option("alpha", number(), 1.5, "multiplies x"),
    Option("prec", str.lower, "fp16", "the dtype", ("dtype",)),
)


def inputs(problem: Problem, make: Maker) -> dict[str, Any]:
    """The arguments of `bind`."""
    element = make.roles(problem["prec"])["element"]
    return {
        "x": make.random((problem["m"], problem["n"]), element),
        "bias": make.random((problem["n"],), element),
        "alpha": problem["alpha"],
    }


def work(problem: Problem) -> Work:
    m, n = problem["m"], problem["n"]
    return Work(flops=2 * m * n, bytes=2 * (2 * m * n + n))


checks = reference.checks
