"""gemm: the call, and what the profiler needs to know of it."""

import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from kernelmill.library import Array, Binder, Binding, View
from kernelmill.profile import (
    Check,
    ForeignOption,
    Maker,
    Option,
    Problem,
    Sampler,
    Work,
    choice,
    flag,
    integer,
    lacking,
    rounding_error,
)

MOST_BATCH_RANK = 8
_HALVES = ("fp16", "bf16")
_CHECKED_COLUMNS = 64  # in each run that is sampled


def bind(
    call: Binder,
    a: Array,
    b: Array,
    scale_a: Array = None,
    scale_b: Array = None,
    bias: Array = None,
    out_dtype: Any = None,
    *,
    c: Array = None,
) -> Binding:
    """([..., m, k] @ [..., k, n])·scale_a[:, None]·scale_b + bias, with the batch dimensions broadcast.

    c has a's dtype. For one-byte inputs it is bf16, or fp16 by `out_dtype`.
    """
    left, right = call.input("a", a), call.input("b", b)
    if min(len(left.shape), len(right.shape)) < 2 or left.shape[-1] != right.shape[-2]:
        raise ValueError(
            f"a has shape {list(left.shape)} and b {list(right.shape)}, "
            "but they must be [..., m, k] and [..., k, n]"
        )
    dtype, roles = call.dtype(a=left, b=right)
    (m, k), n, batch = left.shape[-2:], right.shape[-1], left.shape[:-2]
    if right.shape[:-2] != batch:
        batch = _broadcast(batch, right.shape[:-2])
        left, right = call.broadcast("a", a, (*batch, m, k)), call.broadcast("b", b, (*batch, k, n))
    result = roles["c"] if out_dtype is None else _result_type(out_dtype, roles)
    c = call.output("c", c, (*batch, m, n), result)
    views = {"a": left, "b": right, "c": c}
    lengths, strides = _fewest_dimensions(batch, list(views.values()))
    arguments: dict[str, Any]
    arguments = {"dtype": dtype, "m": m, "n": n, "k": k, "batch_rank": len(lengths), "batch": lengths}
    for (name, view), steps in zip(views.items(), strides, strict=True):
        arguments[name] = view._replace(strides=view.strides[-2:])
        arguments[f"{name}_batch_strides"] = steps
    if scale_a is not None:
        arguments["scale_a"] = _vector(call, "scale_a", scale_a, (m, 1))
    if scale_b is not None:
        arguments["scale_b"] = _vector(call, "scale_b", scale_b, (1, n))
    if bias is not None:
        arguments["bias"] = _vector(call, "bias", bias, (1, n))
    if result != roles["c"]:
        arguments["out_dtype"] = result
    return Binding(arguments, c.array)


def _result_type(out_dtype: Any, roles: Mapping[str, Any]) -> str:
    """From a blueprint's name, or a dtype of NumPy or torch."""
    name = getattr(out_dtype, "__name__", str(out_dtype)).removeprefix("torch.").lower()
    element = {"float16": "fp16", "bfloat16": "bf16", "float32": "fp32"}.get(name, name)
    chooses = roles["a"] not in _HALVES and roles["c"] in _HALVES
    if element not in (allowed := _HALVES if chooses else (roles["c"],)):
        raise ValueError(f"out_dtype is {name}, but {roles['a']} inputs give {' or '.join(allowed)}")
    return element


def _vector(call: Binder, name: str, array: Array, matrix: tuple[int, int]) -> View:
    """A float32 vector, which may come as one element or in the shape of C's column or row, `matrix`."""
    view, length = call.input(name, array, None, "fp32"), math.prod(matrix)
    if math.prod(view.shape) == 1:
        return view._replace(shape=(length,), strides=(0,))
    if view.shape not in ((length,), matrix):
        raise ValueError(
            f"{name} has shape {list(view.shape)}, but must be [{length}], {list(matrix)} or one element"
        )
    return view._replace(shape=(length,), strides=(view.strides[view.shape.index(length)],))


def _broadcast(first: tuple[int, ...], second: tuple[int, ...]) -> tuple[int, ...]:
    rank = max(len(first), len(second))
    pairs = list(zip(*((1,) * (rank - len(each)) + each for each in (first, second)), strict=True))
    if any(one != other and one != 1 and other != 1 for one, other in pairs):
        raise ValueError(f"a's batch {list(first)} and b's {list(second)} do not broadcast")
    return tuple(other if one == 1 else one for one, other in pairs)


def _fewest_dimensions(batch: tuple[int, ...], views: list[View]) -> tuple[list[int], list[list[int]]]:
    """The batch's lengths and each view's strides, merged where that suits all the views."""
    lengths: list[int] = []
    strides: list[list[int]] = [[] for _ in views]
    for axis, length in enumerate(batch):
        if length == 1:
            continue
        pairs = [(steps, view.strides[axis]) for steps, view in zip(strides, views, strict=True)]
        if lengths and all(steps[-1] == step * length for steps, step in pairs):
            lengths[-1] *= length
            for steps, step in pairs:
                steps[-1] = step
        else:
            lengths.append(length)
            for steps, step in pairs:
                steps.append(step)
    if len(lengths) > MOST_BATCH_RANK:
        raise ValueError(
            f"the batch has {len(lengths)} dimensions whose strides do not merge; "
            f"the most is {MOST_BATCH_RANK}"
        )
    return lengths, strides


_LAYOUT = choice("row", "col", synonyms={"r": "row", "c": "col"})

OPTIONS = (
    Option("b", integer(), 1, "matrices", ("batch",)),
    Option("m", integer(), 3840, "rows of a and c"),
    Option("n", integer(), 4096, "columns of b and c"),
    Option("k", integer(), 2048, "columns of a and rows of b"),
    Option("a_layout", _LAYOUT, "row", "row or col"),
    Option("b_layout", _LAYOUT, "col", "row or col; col is a·bᵀ of a row-major b"),
    Option("c_layout", _LAYOUT, "row", "row or col"),
    *(
        Option(f"stride_{name}", integer(), 0, f"elements between {name}'s rows, or columns; 0: dense")
        for name in "abc"
    ),
    Option("prec", str.lower, "fp16", "the dtype", ("dtype",)),
    Option(
        "scales",
        choice("none", "tensor", "vector"),
        "none",
        "one for each of a and b, or for each row and column",
    ),
    Option("bias", flag, 0, "1: add a bias"),
    Option("out_dtype", choice("usual", *_HALVES), "usual", "the type of c, for one-byte inputs"),
)


def inputs(problem: Problem, make: Maker) -> dict[str, Any]:
    roles, (m, n, k) = make.roles(problem["prec"]), (problem[name] for name in "mnk")
    terms = {"bias": make.random((n,), "fp32")} if problem["bias"] else {}
    if problem["scales"] != "none":
        for name, length in (("scale_a", m), ("scale_b", n)):
            terms[name] = make.random((length if problem["scales"] == "vector" else 1,), "fp32")
    out_dtype = None if problem["out_dtype"] == "usual" else problem["out_dtype"]
    return {
        **terms,
        "out_dtype": out_dtype,
        "a": _matrices(problem, "a", m, k, roles["a"], make.random),
        "b": _matrices(problem, "b", k, n, roles["b"], make.random),
        "c": _matrices(problem, "c", m, n, out_dtype or roles["c"], make.output),
    }


def _matrices(
    problem: Problem, name: str, rows: int, cols: int, element: str, allocate: Callable[..., Array]
) -> Array:
    by_rows, stride = problem[f"{name}_layout"] == "row", problem[f"stride_{name}"]
    runs, length = (rows, cols) if by_rows else (cols, rows)
    if 0 < stride < length:
        raise ValueError(f"-stride_{name}={stride} is less than the {length} elements that it steps over")
    array = allocate((problem["b"], runs, stride or length), element)[..., :length]
    return array if by_rows else array.swapaxes(1, 2)


def _summing_error(dtype: np.dtype[Any], k: int) -> float:
    """As a share of the sum of the products' magnitudes."""
    if dtype == np.int8:
        return 2.0**-22  # the sum is exact, but its conversion and scaling round
    # Matrix units may truncate as they accumulate, so float32's error grows with the sum's length.
    error = 2.0**-23 * (8 + math.sqrt(k))
    # Hopper's keeps about 14 bits within each run of 128 fp8 products, and the runs' errors are independent.
    return error + (2.0**-11 / math.sqrt(max(1, k / 128)) if dtype.itemsize == 1 else 0)


def checks(
    inputs: Mapping[str, Any], outputs: Mapping[str, np.dtype[Any]], sample: Sampler
) -> Iterator[Check]:
    batch = np.broadcast_shapes(inputs["a"].shape[:-2], inputs["b"].shape[:-2])
    a, b = (np.broadcast_to(inputs[name], batch + inputs[name].shape[-2:]) for name in "ab")
    m, (k, n) = a.shape[-2], b.shape[-2:]
    scale_a, scale_b, bias = (
        np.broadcast_to(
            absent if inputs.get(name) is None else inputs[name].astype(np.float64).ravel(), length
        )
        for name, length, absent in (("scale_a", m, 1.0), ("scale_b", n, 1.0), ("bias", n, 0.0))
    )
    summing = _summing_error(a.dtype, k)
    for flat in sample.slices(math.prod(batch)):
        entry, rows = np.unravel_index(flat, batch), sample.rows(m)
        left = a[entry][rows].astype(np.float64)
        for first in _CHECKED_COLUMNS * sample.rows(-(-n // _CHECKED_COLUMNS)):
            right = b[entry][:, first : first + _CHECKED_COLUMNS].astype(np.float64)
            cols = first + np.arange(right.shape[1])
            scale = scale_a[rows, None] * scale_b[cols]
            exact = left @ right * scale + bias[cols]
            noise = summing * (np.abs(left) @ np.abs(right)) * np.abs(scale) + 2.0**-23 * np.abs(bias[cols])
            index = (*entry, rows[:, None], cols)
            yield Check("c", index, exact, noise + rounding_error(np.abs(exact) + noise, outputs["c"]))


def work(problem: Problem) -> Work:
    batch, m, n, k = (problem[name] for name in "bmnk")
    input_bytes = 2 if problem["prec"] in ("fp16", "bf16") else 1
    return Work(2 * batch * m * n * k, batch * (input_bytes * (m + n) * k + 2 * m * n))


def from_trace(arguments: Mapping[str, Any], facts: Mapping[str, int]) -> Problem:
    def layout(name: str, cols: int) -> str:
        down, across = arguments[name]["strides"]
        return "col" if down == 1 and (across != 1 or cols == 1) else "row"

    steps = [arguments[name]["strides"][0] for name in ("scale_a", "scale_b") if arguments.get(name)]
    return {
        "b": facts["batch"],
        **{name: facts[name] for name in "mnk"},
        "a_layout": layout("a", facts["k"]),
        "b_layout": layout("b", facts["n"]),
        "prec": arguments["dtype"],
        "scales": "vector" if any(steps) else "tensor" if steps else "none",
        "bias": int(arguments.get("bias") is not None),
        "out_dtype": arguments.get("out_dtype", "usual"),
    }


def from_traits(traits: Mapping[str, Any], facts: Mapping[str, int]) -> Problem:
    vector = facts["alignment"] // (2 if traits["dtype"] in ("fp16", "bf16") else 1) or 1
    m, n, k = (facts[name] // vector * vector for name in "mnk")
    layouts = {name: traits[name] for name in ("a_layout", "b_layout")}
    # A long k goes round a pipeline's ring of stages.
    terms = {"scales": "vector", "bias": 1}
    return {"prec": traits["dtype"], "b": 2, "m": m, "n": n, "k": 3 * k, **layouts, **terms}


# Of CK's GEMM examples.
FOREIGN_OPTIONS = (
    lacking("split_k", "a split of k that the caller sets (--filter picks the instances that split)", "1"),
    lacking("persistent", "a persistent kernel that the caller picks (--filter picks among instances)"),
    lacking("test_async", "inputs that arrive while the kernel runs"),
    ForeignOption("e", "the product uses no epsilon"),
    *(
        ForeignOption(name, "the cache is emptied before every repeat")
        for name in ("flush_cache", "rotating_count")
    ),
)
