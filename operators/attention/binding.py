"""The arguments that attention's forward and backward calls share."""

from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from kernelmill.library import Array, Binder, View
from kernelmill.library.binder import Roles

from .lengths import check_lengths
from .masks import parse_mask

_ANY = (None,) * 4
_SEQUENCE_MAJOR = (0, 2, 1, 3)


class Shared(NamedTuple):
    arguments: dict[str, Any]
    roles: Roles
    scores: tuple[int, int, int, int]  # the shape of bias, dbias and randval


def order_like(view: View) -> tuple[int, ...] | None:
    """An output takes its input's order of heads and rows, so that merging the heads stays free."""
    return _SEQUENCE_MAJOR if view.strides[2] > view.strides[1] > 0 else None


def optional_output(value: bool | Array) -> tuple[bool, Array]:
    """Whether a flag or an array asks for an output, and the caller's own array for it, if any."""
    is_flag = value is None or isinstance(value, (int, np.bool_))
    return (bool(value), None) if is_flag else (True, value)


def bind_tensors(
    call: Binder, q: Array, k: Array, v: Array, seqstart_q: Array, seqstart_k: Array, block_table: Array
) -> Shared:
    q = call.input("q", q, _ANY)
    entries, heads_q, seqlen_q, hdim_q = q.shape
    k = call.input("k", k, (entries if block_table is None else None, None, None, hdim_q))
    v = call.input("v", v, (*k.shape[:3], None))
    dtype, roles = call.dtype(q=q, k=k, v=v)
    arguments = {"dtype": dtype, "q": q, "k": k, "v": v, "batch": entries, "heads_q": heads_q}
    arguments.update(
        heads_k=k.shape[1], seqlen_q=seqlen_q, seqlen_k=k.shape[2], hdim_q=hdim_q, hdim_v=v.shape[3]
    )
    if seqstart_q is not None or seqstart_k is not None:
        arguments.update(_group(call, entries, seqstart_q, seqstart_k, paged=block_table is not None))
    if block_table is not None:
        table = call.input("block_table", block_table, (arguments["batch"], None), "int32")
        arguments.update(block_table=table, page_size=k.shape[2], seqlen_k=table.shape[1] * k.shape[2])
        arguments["pages"] = k.shape[0]
    return Shared(arguments, roles, (entries, heads_q, seqlen_q, arguments["seqlen_k"]))


def bind_scores(
    call: Binder, shared: Shared, scale: float | None, mask: str | int, bias: Array, alibi_slopes: Array
) -> None:
    arguments = shared.arguments
    arguments["scale"] = max(arguments["hdim_q"], 1) ** -0.5 if scale is None else scale
    arguments["mask"], arguments["window_left"], arguments["window_right"] = parse_mask(str(mask))
    if bias is not None:
        element = "fp32" if call.input("bias", bias).element == "fp32" else shared.roles["bias"]
        arguments["bias"] = call.broadcast("bias", bias, shared.scores, element)
        arguments["bias_fp32"] = element != shared.roles["bias"]
    if alibi_slopes is not None:
        shape = (arguments["batch"], arguments["heads_q"])
        arguments["alibi_slopes"] = call.broadcast("alibi_slopes", alibi_slopes, shape, "fp32")


def bind_softmax(call: Binder, shared: Shared, softcap: float, sinks: Array, chunk: int) -> None:
    shared.arguments.update(softcap=softcap, chunk=chunk)
    if sinks is not None:
        shared.arguments["sinks"] = call.input("sinks", sinks, (shared.arguments["heads_q"],), "fp32")


def bind_cache_scales(call: Binder, shared: Shared, k_scale: Array, v_scale: Array) -> None:
    for name, scales in (("k_scale", k_scale), ("v_scale", v_scale)):
        if scales is not None:
            shared.arguments[name] = call.broadcast(name, scales, (shared.arguments["heads_k"],), "fp32")


def bind_lengths(
    call: Binder,
    shared: Shared,
    seqlen_k: Array,
    leftpad: Array,
    max_seqlen_q: int | None,
    max_seqlen_k: int | None,
) -> None:
    shared.arguments.update(max_seqlen_q=max_seqlen_q, max_seqlen_k=max_seqlen_k)
    if seqlen_k is not None:
        shared.arguments["real_seqlen_k"] = per_sequence(
            call, "seqlen_k", seqlen_k, shared.arguments["batch"]
        )
    if leftpad is not None:
        shared.arguments["cache_leftpad"] = per_sequence(
            call, "cache_leftpad", leftpad, shared.arguments["batch"]
        )
    check_lengths(call, shared.arguments)


def bind_dropout(
    call: Binder,
    shared: Shared,
    dropout: float,
    seed: int | Array | None,
    offset: int | Array,
    randval: Array,
) -> None:
    shared.arguments["dropout"] = dropout
    if seed is None and isinstance(dropout, Real) and 0 < float(dropout) < 1:
        raise ValueError("dropout needs a seed: a new one for each forward, and the same for its backward")
    for name, word in (("seed", 0 if seed is None else seed), ("offset", offset)):
        if isinstance(word, (int, Integral)):
            shared.arguments[name] = word
            continue
        view = call.input(name, word)
        if view.element not in ("int64", "uint64") or view.shape not in ((), (1,)):
            raise ValueError(f"{name} must be an integer, or an array of one 64-bit integer")
        shared.arguments[f"device_{name}"] = view
    if randval is not None:
        shared.arguments["randval"] = call.output("randval", randval, shared.scores, shared.roles["randval"])


def _group(call: Binder, entries: int, seqstart_q: Array, seqstart_k: Array, paged: bool) -> dict[str, Any]:
    if seqstart_q is None or (seqstart_k is None and not paged):
        raise ValueError("group mode needs both seqstart_q and seqstart_k")
    if entries != 1:
        raise ValueError(f"in group mode the sequences lie end to end, so q's batch must be 1, not {entries}")
    queries = per_sequence(call, "seqstart_q", seqstart_q, None)
    if queries.shape[0] == 0:
        raise ValueError("seqstart_q is empty, but prefix sums start with a 0")
    keys = None if seqstart_k is None else per_sequence(call, "seqstart_k", seqstart_k, queries.shape[0])
    return {"seqstart_q": queries, "seqstart_k": keys, "batch": queries.shape[0] - 1}


def per_sequence(call: Binder, name: str, array: Array, count: int | None) -> View:
    view = call.input(name, array, (count,), "int32")
    if view.shape[0] > 1 and view.strides != (1,):
        raise ValueError(f"{name} must be contiguous")
    return view
