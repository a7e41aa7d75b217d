"""Refuses lengths and pages that lie outside the tensors, where NumPy arrays let the host read them."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray


def check_lengths(arguments: Mapping[str, Any]) -> None:
    if not isinstance(arguments["q"].array, np.ndarray):
        return
    _slots(arguments, "q")
    keys = _slots(arguments, "k")
    if real := arguments.get("real_seqlen_k"):
        slots, keys = keys, real.array
        for i in np.flatnonzero((keys < 0) | (keys > slots))[:1]:
            raise ValueError(f"seqlen_k[{i}] is {keys[i]}, but that sequence has room for {slots[i]} keys")
    if table := arguments.get("block_table"):
        pages, count = table.array, arguments["k"].shape[0]
        used = np.arange(table.shape[1]) * arguments["page_size"] < keys[:, None]
        for i, j in np.argwhere(used & ((pages < 0) | (pages >= count)))[:1]:
            raise ValueError(f"block_table[{i}, {j}] is {pages[i, j]}, but k has {count} pages")


def _slots(arguments: Mapping[str, Any], side: str) -> NDArray[np.int64]:
    """Each sequence's rows in q or in k."""
    name, total = f"seqstart_{side}", arguments[f"seqlen_{side}"]
    if not arguments.get(name):
        return np.broadcast_to(np.int64(total), arguments["batch"])
    starts: NDArray[np.int64] = arguments[name].array.astype(np.int64)
    for i in np.flatnonzero((np.diff(starts, prepend=0) < 0) | (starts > total))[:1]:
        raise ValueError(f"{name}[{i}] is {starts[i]}, but prefix sums must rise from 0 to at most {total}")
    slots = np.diff(starts)
    # A slot of keys may be longer than the grid where its real keys are not.
    real = arguments.get("real_seqlen_k") if side == "k" else None
    longest = (np.minimum(slots, real.array) if real else slots).max(initial=0)
    if isinstance(given := arguments[f"max_seqlen_{side}"], Integral) and 0 < int(given) < longest:
        raise ValueError(f"max_seqlen_{side} is {given}, but the longest sequence has {longest}")
    return slots
