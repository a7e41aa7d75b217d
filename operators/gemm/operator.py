"""gemm: the call, and what the profiler needs to know of it."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from kernelmill.library import Array, Binder, Binding, View
from kernelmill.profile import Check, Maker, Option, Problem, Sampler, Work, choice, integer, rounding_error

MOST_BATCH_RANK = 8
_CHECKED_COLUMNS = 64  # in each run that is sampled


def bind(call: Binder, a: Array, b: Array, *, c: Array = None) -> Binding:
    """[..., m, k] @ [..., k, n], with the batch dimensions broadcast. c has a's dtype, or bf16 for fp8."""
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
    c = call.output("c", c, (*batch, m, n), roles["c"])
    views = {"a": left, "b": right, "c": c}
    lengths, strides = _fewest_dimensions(batch, list(views.values()))
    arguments = {"dtype": dtype, "m": m, "n": n, "k": k, "batch_rank": len(lengths), "batch": lengths}
    for (name, view), steps in zip(views.items(), strides, strict=True):
        arguments[name] = view._replace(strides=view.strides[-2:])
        arguments[f"{name}_batch_strides"] = steps
    return Binding(arguments, c.array)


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
    Option("prec", str.lower, "fp16", "the dtype", ("dtype",)),
)


def inputs(problem: Problem, make: Maker) -> dict[str, Any]:
    roles, orders = make.roles(problem["prec"]), {"row": (0, 1, 2), "col": (0, 2, 1)}
    batch, m, n, k = (problem[name] for name in "bmnk")
    return {
        "a": make.random((batch, m, k), roles["a"], orders[problem["a_layout"]]),
        "b": make.random((batch, k, n), roles["b"], orders[problem["b_layout"]]),
    }


def checks(
    inputs: Mapping[str, Any], outputs: Mapping[str, np.dtype[Any]], sample: Sampler
) -> Iterator[Check]:
    batch = np.broadcast_shapes(inputs["a"].shape[:-2], inputs["b"].shape[:-2])
    a, b = (np.broadcast_to(inputs[name], batch + inputs[name].shape[-2:]) for name in "ab")
    k, n = b.shape[-2:]
    for flat in sample.slices(math.prod(batch)):
        entry, rows = np.unravel_index(flat, batch), sample.rows(a.shape[-2])
        left = a[entry][rows].astype(np.float64)
        for first in _CHECKED_COLUMNS * sample.rows(-(-n // _CHECKED_COLUMNS)):
            right = b[entry][:, first : first + _CHECKED_COLUMNS].astype(np.float64)
            exact = left @ right
            # Matrix units may truncate as they accumulate, so float32's error grows with the sum's length.
            noise = 2.0**-23 * (8 + math.sqrt(k)) * (np.abs(left) @ np.abs(right))
            index = (*entry, rows[:, None], first + np.arange(right.shape[1]))
            yield Check("c", index, exact, noise + rounding_error(np.abs(exact) + noise, outputs["c"]))


def work(problem: Problem) -> Work:
    batch, m, n, k = (problem[name] for name in "bmnk")
    input_bytes = 2 if problem["prec"] in ("fp16", "bf16") else 1
    return Work(2 * batch * m * n * k, batch * (input_bytes * (m + n) * k + 2 * m * n))


def from_trace(arguments: Mapping[str, Any], facts: Mapping[str, int]) -> Problem:
    def layout(name: str, cols: int) -> str:
        down, across = arguments[name]["strides"]
        return "col" if down == 1 and (across != 1 or cols == 1) else "row"

    return {
        "b": facts["batch"],
        **{name: facts[name] for name in "mnk"},
        "a_layout": layout("a", facts["k"]),
        "b_layout": layout("b", facts["n"]),
        "prec": arguments["dtype"],
    }


def from_traits(traits: Mapping[str, Any], facts: Mapping[str, int]) -> Problem:
    vector = facts["alignment"] // (2 if traits["dtype"] in ("fp16", "bf16") else 1) or 1
    m, n, k = (facts[name] // vector * vector for name in "mnk")
    layouts = {name: traits[name] for name in ("a_layout", "b_layout")}
    # A long k goes round a pipeline's ring of stages.
    return {"prec": traits["dtype"], "b": 2, "m": m, "n": n, "k": 3 * k, **layouts}
