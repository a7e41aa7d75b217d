"""Refuses lengths and pages that lie outside the tensors, where the host can read them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelmill.library import Binder

Integers = NDArray[np.int64]

_TABLES = ("seqstart_q", "seqstart_k", "real_seqlen_k", "cache_leftpad", "block_table")


def check_lengths(call: Binder, arguments: Mapping[str, Any]) -> None:
    found = ((name, call.values(arguments[name])) for name in _TABLES if arguments.get(name))
    if not (tables := {name: values.astype(np.int64) for name, values in found if values is not None}):
        return
    queries, slots = _slots(arguments, tables, "q"), _slots(arguments, tables, "k")
    ends = tables.get("real_seqlen_k", slots)
    for i in np.flatnonzero((ends < 0) | (ends > slots))[:1]:
        raise ValueError(f"seqlen_k[{i}] is {ends[i]}, but that sequence has room for {slots[i]} keys")
    pads = tables.get("cache_leftpad", np.zeros_like(ends))
    for i in np.flatnonzero((pads < 0) | (pads > ends))[:1]:
        raise ValueError(f"cache_leftpad[{i}] is {pads[i]}, but that sequence's keys end at {ends[i]}")
    if (table := tables.get("block_table")) is None:
        return
    # A server frees the pages behind a window, so only those with a key that is seen need exist.
    firsts = np.where(queries > 0, pads + _first_seen(arguments, queries, ends - pads), ends)
    size, pages = arguments["page_size"], arguments["pages"]
    starts = np.arange(table.shape[1]) * size
    used = np.maximum(starts, firsts[:, None]) < np.minimum(starts + size, ends[:, None])
    for i, j in np.argwhere(used & ((table < 0) | (table >= pages)))[:1]:
        raise ValueError(f"block_table[{i}, {j}] is {table[i, j]}, but k has {pages} pages")


def _first_seen(arguments: Mapping[str, Any], queries: Integers, keys: Integers) -> Integers:
    """The first key that each sequence's first query sees."""
    position = np.maximum(keys - queries, 0) * (arguments["mask"] != "top_left")
    first: Integers = position - position % (arguments.get("chunk") or 2**62)
    return first if arguments["window_left"] < 0 else np.maximum(first, position - arguments["window_left"])


def _slots(arguments: Mapping[str, Any], tables: Mapping[str, Integers], side: str) -> Integers:
    """How many rows each sequence has in q or in k."""
    name, total = f"seqstart_{side}", arguments[f"seqlen_{side}"]
    if name not in tables:
        return np.broadcast_to(np.int64(total), arguments["batch"])
    starts = tables[name]
    for i in np.flatnonzero((np.diff(starts, prepend=0) < 0) | (starts > total))[:1]:
        raise ValueError(f"{name}[{i}] is {starts[i]}, but prefix sums must rise from 0 to at most {total}")
    return np.diff(starts)
