"""Refuses lengths and pages that lie outside the tensors, where the host can read them."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelmill.library import Binder

Integers = NDArray[np.int64]

_TABLES = ("seqstart_q", "seqstart_k", "real_seqlen_k", "cache_leftpad", "block_table")


def readable(call: Binder, arguments: Mapping[str, Any], names: tuple[str, ...]) -> dict[str, Integers]:
    """The contents of those named arguments that were given. On a GPU there are none."""
    found = ((name, call.values(arguments[name])) for name in names if arguments.get(name))
    return {name: values.astype(np.int64) for name, values in found if values is not None}


def check_lengths(call: Binder, arguments: Mapping[str, Any]) -> None:
    if not (tables := readable(call, arguments, _TABLES)):
        return
    _check_longest(arguments, "q", _slots(arguments, tables, "q"))
    slots = _slots(arguments, tables, "k")
    keys = tables.get("real_seqlen_k", slots)
    for i in np.flatnonzero((keys < 0) | (keys > slots))[:1]:
        raise ValueError(f"seqlen_k[{i}] is {keys[i]}, but that sequence has room for {slots[i]} keys")
    if "seqstart_k" in tables:
        _check_longest(arguments, "k", keys)
    firsts = tables.get("cache_leftpad", np.zeros_like(keys))
    for i in np.flatnonzero((firsts < 0) | (firsts > keys))[:1]:
        raise ValueError(f"cache_leftpad[{i}] is {firsts[i]}, but that sequence's keys end at {keys[i]}")
    if "block_table" in tables:
        check_pages(tables["block_table"], arguments["k"].shape[0], arguments["page_size"], firsts, keys)


def check_pages(table: Integers, pages: int, page_size: int, firsts: Integers, ends: Integers) -> None:
    """Only the pages that hold a sequence's rows, from its first to its end, need exist."""
    starts = np.arange(table.shape[1]) * page_size
    used = np.maximum(starts, firsts[:, None]) < np.minimum(starts + page_size, ends[:, None])
    for i, j in np.argwhere(used & ((table < 0) | (table >= pages)))[:1]:
        raise ValueError(f"block_table[{i}, {j}] is {table[i, j]}, but k has {pages} pages")


def _slots(arguments: Mapping[str, Any], tables: Mapping[str, Integers], side: str) -> Integers:
    """How many rows each sequence has in q or in k."""
    name, total = f"seqstart_{side}", arguments[f"seqlen_{side}"]
    if name not in tables:
        return np.broadcast_to(np.int64(total), arguments["batch"])
    starts = tables[name]
    for i in np.flatnonzero((np.diff(starts, prepend=0) < 0) | (starts > total))[:1]:
        raise ValueError(f"{name}[{i}] is {starts[i]}, but prefix sums must rise from 0 to at most {total}")
    return np.diff(starts)


def _check_longest(arguments: Mapping[str, Any], side: str, lengths: Integers) -> None:
    given, longest = arguments[f"max_seqlen_{side}"], lengths.max(initial=0)
    if arguments.get(f"seqstart_{side}") and isinstance(given, Integral) and 0 < int(given) < longest:
        raise ValueError(f"max_seqlen_{side} is {given}, but the longest sequence has {longest}")
