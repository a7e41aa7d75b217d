"""contraction: the call, and what the profiler needs to know of it."""

import math
from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral
from string import ascii_lowercase
from typing import Any

import ml_dtypes
import numpy as np

from kernelmill.library import Array, Binder, Binding, View
from kernelmill.profile import Check, Maker, Option, Problem, Sampler, Work, integer, rounding_error

GROUPS = "gmnko"
TENSORS = {"a": "gmk", "b0": "gnk", "b1": "gon", "c": "gmo"}
MOST_RANK = 4

Lengths = Mapping[str, tuple[int, ...]]  # of each group

# Each term of the second product is rounded once. The errors are independent, so this many unit
# roundoffs of their root sum of squares is over six standard deviations.
_ROUNDOFFS = 4.0


def bind(
    call: Binder, a: Array, b0: Array, b1: Array, dims: Sequence[int] = (1, 1, 1, 1, 1), *, c: Array = None
) -> Binding:
    """c[G, M, O] = Σ_N (Σ_K a[G, M, K]·b0[G, N, K])·b1[G, O, N]. `dims`: the ranks of G, M, N, K and O."""
    if np.shape(dims) != (5,) or not all(isinstance(n, Integral) and 1 <= n <= MOST_RANK for n in dims):
        raise ValueError(f"dims is {dims!r}, but must be five whole numbers (g, m, n, k, o), each 1 to 4")
    views = {"a": call.input("a", a), "b0": call.input("b0", b0), "b1": call.input("b1", b1)}
    lengths = group_lengths({name: view.shape for name, view in views.items()}, dims)
    dtype, roles = call.dtype(**views)
    views["c"] = call.output("c", c, shape_of("c", lengths), roles["c"])
    tensors = {name: _with_every_stride(view) for name, view in views.items()}
    return Binding({"dtype": dtype, "dims": dims, **lengths, **tensors}, views["c"].array)


def _with_every_stride(view: View) -> View:
    return view._replace(strides=view.strides + (0,) * (3 * MOST_RANK - len(view.strides)))


def group_lengths(shapes: Mapping[str, tuple[int, ...]], dims: Sequence[int]) -> Lengths:
    ranks = dict(zip(GROUPS, dims, strict=True))
    lengths: dict[str, tuple[int, ...]] = {}
    for name, shape in shapes.items():
        if len(shape) != (rank := sum(ranks[group] for group in TENSORS[name])):
            raise ValueError(f"{name} has {len(shape)} dimensions, but dims={tuple(dims)} gives it {rank}")
        for group in TENSORS[name]:
            own, shape = shape[: ranks[group]], shape[ranks[group] :]
            if lengths.setdefault(group, own) != own:
                raise ValueError(
                    f"{group.upper()} is {list(own)} in {name}, but {list(lengths[group])} in an earlier one"
                )
    return lengths


def shape_of(tensor: str, lengths: Lengths) -> tuple[int, ...]:
    return tuple(length for group in TENSORS[tensor] for length in lengths[group])


def _group(text: str) -> int | str:
    lengths = [integer()(part) for part in text.lower().split("x")]
    if len(lengths) > MOST_RANK:
        raise ValueError(f"'{text}' has more than {MOST_RANK} lengths")
    return lengths[0] if len(lengths) == 1 else "x".join(map(str, lengths))


OPTIONS = (
    *(
        Option(group, _group, default, f"{group.upper()}'s lengths, such as 64 or 4x16")
        for group, default in zip(GROUPS, (4, 1024, 1024, 64, 64), strict=True)
    ),
    *(
        Option(f"{name}_order", str.lower, "dense", f"{name}'s dimensions in memory, outermost first, as bac")
        for name in TENSORS
    ),
    Option("prec", str.lower, "fp16", "the dtype", ("dtype",)),
)


def _lengths(problem: Problem) -> Lengths:
    return {group: tuple(map(int, str(problem[group]).split("x"))) for group in GROUPS}


def settle(problem: Problem) -> Problem:
    settled = dict(problem)
    for name in TENSORS:
        order, dense = problem[f"{name}_order"], ascii_lowercase[: len(shape_of(name, _lengths(problem)))]
        if order != "dense" and sorted(order) != list(dense):
            raise ValueError(f"-{name}_order={order} must be 'dense', or the letters {dense} in any order")
        settled[f"{name}_order"] = "dense" if order == dense else order
    return settled


def inputs(problem: Problem, make: Maker) -> dict[str, Any]:
    roles, lengths = make.roles(problem["prec"]), _lengths(problem)
    tensors = {}
    for name in TENSORS:
        letters = problem[f"{name}_order"]
        order = None if letters == "dense" else [ascii_lowercase.index(letter) for letter in letters]
        tensors[name] = (make.output if name == "c" else make.random)(
            shape_of(name, lengths), roles[name], order
        )
    return {**tensors, "dims": tuple(len(lengths[group]) for group in GROUPS)}


def checks(
    inputs: Mapping[str, Any], outputs: Mapping[str, np.dtype[Any]], sample: Sampler
) -> Iterator[Check]:
    shapes = {name: inputs[name].shape for name in ("a", "b0", "b1")}
    lengths, limits = group_lengths(shapes, inputs.get("dims", (1,) * 5)), ml_dtypes.finfo(inputs["a"].dtype)
    g, m, n, k, o = (math.prod(lengths[group]) for group in GROUPS)
    for flat in sample.slices(g if m and o else 0):
        entry, rows = np.unravel_index(flat, lengths["g"]), np.unravel_index(sample.rows(m), lengths["m"])
        a = inputs["a"][entry][rows].astype(np.float64).reshape(len(rows[0]), k)
        b0 = inputs["b0"][entry].astype(np.float64).reshape(n, k)
        b1 = inputs["b1"][entry].astype(np.float64).reshape(o, n)
        middle = np.einsum("mk,nk->mn", a, b0, optimize=True)
        exact = np.einsum("mn,on->mo", middle, b1, optimize=True)
        # What rounding the intermediate and summing in float32 leave of each term.
        term = _ROUNDOFFS * float(limits.eps) / 2 * np.abs(middle) + float(limits.smallest_subnormal)
        term += 2.0**-23 * (8 + math.sqrt(k) + math.sqrt(n)) * (np.abs(a) @ np.abs(b0).T)
        noise = np.sqrt(np.square(term) @ np.square(b1).T)
        tolerance = noise + rounding_error(np.abs(exact) + noise, outputs["c"])
        shape = (len(a), *lengths["o"])
        yield Check("c", (*entry, *rows), exact.reshape(shape), tolerance.reshape(shape))


def work(problem: Problem) -> Work:
    g, m, n, k, o = map(math.prod, _lengths(problem).values())
    return Work(2 * g * m * n * (k + o), 2 * g * (m + n) * (k + o))


def from_trace(arguments: Mapping[str, Any], facts: Mapping[str, int]) -> Problem:
    lengths = {g: tuple(arguments[g][:rank]) for g, rank in zip(GROUPS, arguments["dims"], strict=True)}
    problem: dict[str, Any] = {group: _group("x".join(map(str, lengths[group]))) for group in GROUPS}
    for name in TENSORS:
        strides = np.abs(arguments[name]["strides"][: len(shape_of(name, lengths))])
        problem[f"{name}_order"] = "".join(ascii_lowercase[i] for i in np.argsort(-strides, kind="stable"))
    return problem | {"prec": arguments["dtype"]}


def from_traits(traits: Mapping[str, Any], facts: Mapping[str, int]) -> Problem:
    vector = 8 if facts["aligned"] else 1
    lengths = {"m": facts["m"], **{group: facts[group] // vector * vector for group in "nko"}}
    # With G's two dimensions swapped in memory, they do not merge into one.
    orders = {f"{name}_order": "bacd" for name in TENSORS if traits[f"{name}_layout"] == "general"}
    return {"prec": traits["dtype"], "g": "2x2" if orders else 2, **lengths, **orders}
