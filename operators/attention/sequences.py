"""Where each sequence and head lies in a call's tensors, for the reference."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .masks import parse_mask
from .reference import Floats, Head, Indices, Position, Variant

# A variant's scores and their derivatives, from the scaled scores, their position and the call's arguments.
Formula = Callable[[Floats, Position, Mapping[str, Any]], tuple[Floats, Floats | float]]


class Place(NamedTuple):
    """A sequence's batch entry and its rows there. Its key slot may be longer than its real keys."""

    entry: int
    queries: slice
    keys: slice
    slot: int


class Sequences:
    """The inputs of a call, given as the wrapper's keyword arguments with NumPy arrays."""

    def __init__(self, inputs: Mapping[str, Any], formula: Formula | None = None) -> None:
        self.inputs, self.formula = inputs, formula
        batch, self.heads_q = inputs["q"].shape[:2]
        self.heads_k: int = inputs["k"].shape[1]
        self.group: int = self.heads_q // self.heads_k
        starts = inputs.get("seqstart_q")
        self.count: int = batch if starts is None else len(starts) - 1

    def place(self, sequence: int) -> Place:
        q, k, table = self.inputs["q"], self.inputs["k"], self.inputs.get("block_table")
        entry = sequence if self.inputs.get("seqstart_q") is None else 0
        queries = self._span("seqstart_q", sequence, q.shape[2])
        if table is None:
            slot = self._span("seqstart_k", sequence, k.shape[2])
        else:
            slot = slice(0, table.shape[1] * k.shape[2])
        lengths = self.inputs.get("seqlen_k")
        keys = slot if lengths is None else slice(slot.start, slot.start + int(lengths[sequence]))
        return Place(entry, queries, keys, slot.stop - slot.start)

    def strays(self, side: str) -> Indices:
        """The rows of q or of k that belong to no sequence."""
        rows, starts = np.arange(self.inputs[side].shape[2]), self.inputs.get(f"seqstart_{side}")
        return rows[:0] if starts is None else rows[(rows < starts[0]) | (rows >= starts[-1])]

    def query_rows(self, name: str, sequence: int, head: int) -> Floats:
        """One head's part of q, or of a tensor that is laid out like it."""
        place = self.place(sequence)
        return np.asarray(self.inputs[name][place.entry, head, place.queries], dtype=np.float64)

    def head(self, sequence: int, head: int) -> Head:
        inputs, place = self.inputs, self.place(sequence)
        q, keys = self.query_rows("q", sequence, head), place.keys.stop - place.keys.start
        slopes, scale = inputs.get("alibi_slopes"), inputs.get("scale")
        sinks, padding = inputs.get("sinks"), inputs.get("cache_leftpad")
        made = Head(
            q=q,
            k=np.zeros((keys, q.shape[1])),
            v=np.zeros((keys, inputs["v"].shape[3])),
            scale=q.shape[1] ** -0.5 if scale is None else scale,
            window=parse_mask(str(inputs.get("mask", "0"))),
            bias=self._bias(place, head),
            slope=0.0
            if slopes is None
            else float(np.broadcast_to(slopes, (self.count, self.heads_q))[sequence, head]),
            dropout=inputs.get("dropout", 0.0),
            seed=self._word("seed"),
            offset=self._word("offset"),
            stream=sequence * self.heads_q + head,
            softcap=inputs.get("softcap", 0.0),
            sink=-np.inf if sinks is None else float(sinks[head]),
            chunk=inputs.get("chunk", 0),
            padding=0 if padding is None else int(padding[sequence]),
            variant=self._variant(sequence, head),
        )
        # The other keys may hold anything, or lie in no page, so they stay zero.
        seen = made.seen()
        made.k[seen] = self._key_rows("k", sequence, head // self.group, seen)
        made.v[seen] = self._key_rows("v", sequence, head // self.group, seen)
        return made

    def _variant(self, sequence: int, head: int) -> Variant | None:
        if (formula := self.formula) is None:
            return None
        return lambda scores, *where: formula(scores, Position(sequence, head, *where), self.inputs)

    def _span(self, name: str, sequence: int, whole: int) -> slice:
        starts = self.inputs.get(name)
        return slice(0, whole) if starts is None else slice(int(starts[sequence]), int(starts[sequence + 1]))

    def _key_rows(self, name: str, sequence: int, head: int, keys: Indices) -> Floats:
        tensor, table, place = self.inputs[name], self.inputs.get("block_table"), self.place(sequence)
        if table is None:
            rows = tensor[place.entry, head, place.keys.start + keys]
        else:
            page, row = np.divmod(keys, tensor.shape[2])
            rows = tensor[table[sequence, page], head, row]
        scales = self.inputs.get(f"{name}_scale")
        scale = 1.0 if scales is None else float(np.broadcast_to(scales, self.heads_k)[head])
        return np.asarray(rows, dtype=np.float64) * scale

    def _bias(self, place: Place, head: int) -> NDArray[Any] | None:
        bias = self.inputs.get("bias")
        if bias is None:
            return None
        whole = np.broadcast_to(bias, (*self.inputs["q"].shape[:3], bias.shape[-1]))
        return whole[place.entry, head, place.queries, place.keys]

    def _word(self, name: str) -> int:
        value = self.inputs.get(name, 0)
        return int(value.item() if isinstance(value, np.ndarray) else value) % 2**64
