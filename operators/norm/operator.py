"""add_rmsnorm2d_rdquant: the call, and what the profiler needs to know of it."""

from collections.abc import Iterator, Mapping
from typing import Any

import ml_dtypes
import numpy as np

from kernelmill.library import Array, Binder, Binding
from kernelmill.profile import (
    Check,
    ForeignOption,
    Maker,
    Option,
    Problem,
    Sampler,
    Work,
    flag,
    integer,
    lacking,
    number,
    rounding_error,
)

from . import reference

# What float32 sums and a hardware reciprocal root leave, relative to the result.
_FLOAT32_NOISE = 2.0**-18


def bind(
    call: Binder,
    a: Array,
    b: Array,
    gamma: Array,
    eps: float = 1e-5,
    quant: str = "int8",
    save_x: bool = False,
    *,
    qy: Array = None,
    yscale: Array = None,
    x: Array = None,
) -> Binding:
    """Residual add, RMS norm and row-wise quantisation. Returns (qy, yscale, x); x is None unless saved."""
    a = call.input("a", a, (None, None))
    m, n = a.shape
    b, gamma = call.input("b", b, (m, n)), call.input("gamma", gamma, (n,))
    dtype, roles = call.dtype(a=a, b=b, gamma=gamma)
    if quant not in (known := call.blueprint.traits["quant"].values):
        raise ValueError(f"quant is {quant!r}, but must be one of {', '.join(map(str, known))}")
    qy = call.output("qy", qy, (m, n), quant if roles["qy"] == "quant" else roles["qy"])
    yscale = call.output("yscale", yscale, (m,), roles["scale"])
    x = call.output("x", x, (m, n), roles["x"]) if save_x or x is not None else None
    arguments = {"dtype": dtype, "quant": quant, "m": m, "n": n, "a": a, "b": b, "gamma": gamma, "eps": eps}
    return Binding(arguments | {"qy": qy, "yscale": yscale, "x": x}, (qy.array, yscale.array, x and x.array))


OPTIONS = (
    Option("m", integer(), 3328, "rows"),
    Option("n", integer(), 4096, "row width"),
    Option(
        "stride", integer(-1), -1, "elements from one row of a and b to the next; -1: as -n", ("x_stride",)
    ),
    Option("e", number(0), 1e-5, "added to the mean square", ("eps",)),
    Option("save_x", flag, 1, "1: store a + b"),
    Option("prec", str.lower, "fp16", "the dtype", ("dtype", "prec_i")),
    Option("quant", str.lower, "int8", "the type of qy: int8 or fp8"),
)


def settle(problem: Problem) -> Problem:
    if problem["stride"] != -1 and problem["stride"] < problem["n"]:
        raise ValueError(f"-stride={problem['stride']} is less than the row width, -n={problem['n']}")
    return {**problem, "stride": max(problem["stride"], problem["n"])}


def inputs(problem: Problem, make: Maker) -> dict[str, Any]:
    roles, n = make.roles(problem["prec"]), problem["n"]
    a, b = (make.random((problem["m"], problem["stride"]), roles[name])[:, :n] for name in "ab")
    options = {"eps": problem["e"], "quant": problem["quant"], "save_x": bool(problem["save_x"])}
    return {"a": a, "b": b, "gamma": make.random((n,), roles["gamma"]), **options}


def checks(
    inputs: Mapping[str, Any], outputs: Mapping[str, np.dtype[Any]], sample: Sampler
) -> Iterator[Check]:
    rows = sample.rows(len(inputs["a"]))
    a, b = (inputs[name][rows].astype(np.float64) for name in "ab")
    limits = np.iinfo if np.issubdtype(outputs["qy"], np.integer) else ml_dtypes.finfo
    eps, qmax = float(np.float32(inputs.get("eps", 1e-5))), float(limits(outputs["qy"]).max)
    result = reference.add_rmsnorm2d_rdquant(a, b, inputs["gamma"].astype(np.float64), eps, qmax)
    for name, dtype in outputs.items():
        value = getattr(result, name)
        yield Check(name, (rows,), value, rounding_error(value, dtype) + _FLOAT32_NOISE * np.abs(value))


def work(problem: Problem) -> Work:
    m, n = problem["m"], problem["n"]
    return Work(7 * m * n, m * n * (5 + 2 * problem["save_x"]) + 2 * n + 4 * m)


def from_trace(arguments: Mapping[str, Any], facts: Mapping[str, int]) -> Problem:
    return {
        "m": arguments["m"],
        "n": arguments["n"],
        "stride": max(arguments["a"]["strides"][0], arguments["n"]),
        "e": arguments["eps"],
        "save_x": int(arguments["x"] is not None),
        "prec": arguments["dtype"],
        "quant": arguments["quant"],
    }


def from_traits(traits: Mapping[str, Any], facts: Mapping[str, int]) -> Problem:
    n = facts["n"] // facts["alignment"] * facts["alignment"]
    return {
        "prec": traits["dtype"],
        "quant": traits["quant"],
        "save_x": traits["save_x"],
        "m": facts["m"],
        "n": n,
    }


# Of CK's layernorm2d and rmsnorm2d examples. Its add_rmsnorm2d_rdquant example has only those of OPTIONS.
FOREIGN_OPTIONS = (
    ForeignOption("fadd", "a norm without the residual add", {"1": {"save_x": "1"}, "2": {"save_x": "0"}}),
    lacking("fquant", "an output that is not quantised, or is smoothed first", "2"),
    ForeignOption(
        "prec_o",
        "an output that is not int8 or fp8",
        {"auto": {}, "int8": {"quant": "int8"}, "fp8": {"quant": "fp8"}},
    ),
    *(lacking(name, "scales that are not float32", "auto", "fp32") for name in ("prec_sm", "prec_sy")),
    *(
        lacking(name, "a problem whose tensors differ in stride", "-1")
        for name in ("xr_stride", "y_stride", "yr_stride")
    ),
    lacking("save_mv", "a layer norm's mean and variance"),
    lacking("save_rms", "storing the root mean square"),
    lacking("save_unquant", "storing the result before quantisation"),
)
