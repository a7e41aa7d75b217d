"""fmha_fwd_appendkv: the call. `problems` has what the profiler needs to know of it."""

from typing import Any

import numpy as np

from kernelmill.library import Array, Binder, Binding, View

from . import problems

OPTIONS, settle, inputs, checks = problems.OPTIONS, problems.settle, problems.inputs, problems.checks
work, from_trace, from_traits = problems.work, problems.from_trace, problems.from_traits


def bind(
    call: Binder,
    k_cache: Array,
    v_cache: Array,
    k: Array,
    v: Array,
    cache_seqlens: Array,
    q: Array = None,
    rotary_cos: Array = None,
    rotary_sin: Array = None,
    rotary_interleaved: bool = True,
    causal: bool = True,
    cache_batch_idx: Array = None,
    block_table: Array = None,
    k_scale: Array = None,
    v_scale: Array = None,
) -> Binding:
    """Writes k and v, [batch, head, seq, dim], into the caches. Returns (rotated q or None, new lengths)."""
    k = call.input("k", k, (None,) * 4)
    batch, heads, new, hdim = k.shape
    v = call.input("v", v, (batch, heads, new, None))
    cache = call.input("k_cache", k_cache, (None, heads, None, hdim))
    dtype, roles = call.dtype(k=k, v=v, cache=cache)
    arguments = {"dtype": dtype, "batch": batch, "heads_k": heads, "seqlen_new": new, "k": k, "v": v}
    arguments.update(hdim_q=hdim, hdim_v=v.shape[3], cache_entries=cache.shape[0], cache_rows=cache.shape[2])
    arguments["k_cache"] = call.output("k_cache", k_cache, cache.shape, roles["cache"])
    v_shape = call.input("v_cache", v_cache, (*cache.shape[:3], v.shape[3])).shape
    arguments["v_cache"] = call.output("v_cache", v_cache, v_shape, roles["cache"])
    arguments["cache_seqlens"] = _per_sequence(call, "cache_seqlens", cache_seqlens, batch)
    arguments["new_seqlens"] = lengths = call.output("new_seqlens", None, (batch,), "int32")
    if cache_batch_idx is not None:
        arguments["cache_batch_idx"] = _per_sequence(call, "cache_batch_idx", cache_batch_idx, batch)
    if block_table is not None:
        table = call.input("block_table", block_table, (batch, None), "int32")
        arguments.update(block_table=table, table_width=table.shape[1])
    for name, scales in (("k_scale", k_scale), ("v_scale", v_scale)):
        if scales is not None:
            arguments[name] = call.broadcast(name, scales, (heads,), "fp32")
    if rotary_cos is not None or rotary_sin is not None:
        cos = call.input("rotary_cos", rotary_cos, (None, None), roles["rotary"])
        arguments.update(
            rotary_cos=cos, rotary_sin=call.input("rotary_sin", rotary_sin, cos.shape, cos.element)
        )
        arguments.update(rotary_rows=cos.shape[0], rotary_dim=2 * cos.shape[1])
    arguments.update(rotary_interleaved=bool(rotary_interleaved), causal=bool(causal))
    rotated = None
    if q is not None:
        q = call.input("q", q, (batch, None, None, hdim), roles["q"])
        order = (0, 2, 1, 3) if q.strides[2] > q.strides[1] else None
        rotated = call.output("rotated_q", None, q.shape, roles["q"], order)
        arguments.update(q=q, rotated_q=rotated, heads_q=q.shape[1], seqlen_q=q.shape[2])
    _check_positions(call, arguments)
    return Binding(arguments, (rotated and rotated.array, lengths.array))


def _per_sequence(call: Binder, name: str, array: Array, batch: int) -> View:
    view = call.input(name, array, (batch,), "int32")
    if batch > 1 and view.strides != (1,):
        raise ValueError(f"{name} must be contiguous")
    return view


def _check_positions(call: Binder, arguments: dict[str, Any]) -> None:
    """Refuses what would fall outside the caches or the rotary tables, where the host can read lengths."""
    if (cached := call.values(arguments["cache_seqlens"])) is None:
        return
    new, rows, entries = arguments["seqlen_new"], arguments["cache_rows"], arguments["cache_entries"]
    room = rows * arguments.get("table_width", 1)
    for i in np.flatnonzero((cached < 0) | (cached > room - new))[:1]:
        raise ValueError(f"cache_seqlens[{i}] is {cached[i]}, but {new} more keys must fit a cache of {room}")
    queries = arguments.get("seqlen_q", 0)
    needed = int(cached.max(initial=0)) + max(new, queries if arguments["causal"] else min(queries, 1))
    if arguments.get("rotary_dim") and needed > arguments["rotary_rows"]:
        raise ValueError(f"rotary_cos has {arguments['rotary_rows']} positions, but the call needs {needed}")
    for name in ("cache_batch_idx", "block_table"):
        if name in arguments and (used := call.values(arguments[name])) is not None:
            if name == "block_table":
                used = np.take_along_axis(used, (cached[:, None] + np.arange(new)) // max(rows, 1), axis=1)
            for entry in used[(used < 0) | (used >= entries)][:1]:
                raise ValueError(f"{name} names entry {entry}, but k_cache has {entries}")
