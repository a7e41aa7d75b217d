"""What attention's outputs should hold, and how far from it a correct kernel may be."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from kernelmill.profile import Check, Sampler, rounding_error

from . import reference
from .reference import Floats, Indices, Sum
from .sequences import Formula, Place, Sequences

Types = Mapping[str, np.dtype[Any]]

# Each term of a product is rounded to the input type once or twice. The errors are independent, so this
# many unit roundoffs of their root sum of squares is over six standard deviations.
_ROUNDOFFS = 5.0
# What float32 scores, sums and hardware exponentials leave, relative to the values that they start from.
_FLOAT32_NOISE = 2.0**-18


def sampled_heads(sequences: Sequences, sample: Sampler) -> list[tuple[int, int]]:
    """The (sequence, key head) pairs to check."""
    chosen = sample.slices(sequences.count * sequences.heads_k)
    return [divmod(int(index), sequences.heads_k) for index in chosen]


def forward_checks(
    inputs: Mapping[str, Any], outputs: Types, sample: Sampler, formula: Formula | None = None
) -> Iterator[Check]:
    sequences, dtype = Sequences(inputs, formula), inputs["q"].dtype
    yield from _stray_checks(sequences, outputs)
    for sequence, key_head in sampled_heads(sequences, sample):
        place = sequences.place(sequence)
        for h in key_head * sequences.group + sample.slices(sequences.group):
            head = sequences.head(sequence, int(h))
            rows = sample.rows(len(head.q))
            o, lse = reference.forward(head, rows)
            index = (place.entry, h, place.queries.start + rows)
            yield _check(outputs, "o", index, o, _underflow(dtype, head.v), dtype)
            if "lse" in outputs:
                yield Check("lse", index, lse, _FLOAT32_NOISE * (16 + np.abs(np.nan_to_num(lse, neginf=0))))
            if "randval" in outputs:
                yield _randval_check(sequences, place, h, head, rows)


def backward_checks(
    inputs: Mapping[str, Any], outputs: Types, sample: Sampler, formula: Formula | None = None
) -> Iterator[Check]:
    sequences, dtype = Sequences(inputs, formula), inputs["q"].dtype
    yield from _stray_checks(sequences, outputs)
    if "dsinks" in outputs:
        yield from _dsinks_checks(sequences, sample)
    for sequence, key_head in sampled_heads(sequences, sample):
        place = sequences.place(sequence)
        heads = range(key_head * sequences.group, (key_head + 1) * sequences.group)
        group = [_backward(sequences, sequence, h) for h in heads]
        for h, backward in zip(heads, group, strict=True):
            yield from _query_checks(sequences, outputs, place, h, backward, sample.rows(len(backward.do)))
        slot, real = sample.rows(place.slot), len(group[0].head.k)
        keys, unused = slot[slot < real], slot[slot >= real]
        dk = _total([each.dk(keys) for each in group])
        dv = _total([each.dv(keys) for each in group])
        dk_floor = sum(_gradient_floor(each, each.head.q, dtype) for each in group)
        dv_floor = sum(_underflow(dtype, each.do) for each in group)
        for name, result, floor in (("dk", dk, dk_floor), ("dv", dv, dv_floor)):
            yield _check(
                outputs, name, (place.entry, key_head, place.keys.start + keys), result, floor, dtype
            )
            yield Check(name, (place.entry, key_head, place.keys.start + unused), 0, 0)


def _backward(sequences: Sequences, sequence: int, head: int) -> reference.Backward:
    given = (sequences.query_rows(name, sequence, head) for name in ("do", "o", "lse"))
    return reference.Backward(sequences.head(sequence, head), *given)


def _query_checks(
    sequences: Sequences, outputs: Types, place: Place, h: int, backward: reference.Backward, rows: Indices
) -> Iterator[Check]:
    head, dtype = backward.head, sequences.inputs["q"].dtype
    index = (place.entry, h, place.queries.start + rows)
    yield _check(outputs, "dq", index, backward.dq(rows), _gradient_floor(backward, head.k, dtype), dtype)
    if "dbias" in outputs:
        dbias = _whole_rows(sequences, place, backward.dscores(rows, head.keys))
        yield _check(outputs, "dbias", index, Sum(dbias, np.abs(dbias)), _cancellation(backward), dtype)
    if "randval" in outputs:
        yield _randval_check(sequences, place, h, head, rows)


def _randval_check(sequences: Sequences, place: Place, h: Any, head: reference.Head, rows: Indices) -> Check:
    index = (place.entry, h, place.queries.start + rows)
    return Check("randval", index, _whole_rows(sequences, place, head.randval(rows, head.keys)), 0)


def _whole_rows(sequences: Sequences, place: Place, block: NDArray[Any]) -> NDArray[Any]:
    """An output that is shaped like the scores holds zeros beside a sequence's real keys."""
    return np.pad(block, [(0, 0), (place.keys.start, sequences.inputs["k"].shape[2] - place.keys.stop)])


def _stray_checks(sequences: Sequences, outputs: Types) -> Iterator[Check]:
    """Rows that belong to no sequence hold zeros, and an lse of -inf."""
    for name in outputs.keys() - {"dsinks"}:
        rows = sequences.strays("k" if name in ("dk", "dv") else "q")
        for head in (
            range(sequences.heads_k if name in ("dk", "dv") else sequences.heads_q) if len(rows) else ()
        ):
            yield Check(name, (0, head, rows), -np.inf if name == "lse" else 0, 0)


def _dsinks_checks(sequences: Sequences, sample: Sampler) -> Iterator[Check]:
    for h in sample.slices(sequences.heads_q):
        backwards = [_backward(sequences, sequence, int(h)) for sequence in range(sequences.count)]
        # D's own error is relative to the products that it sums, not to D.
        sizes = [replace(each, do=np.abs(each.do), o=np.abs(each.o)) for each in backwards]
        total, size = (sum(each.dsink_terms().sum() for each in group) for group in (backwards, sizes))
        yield Check("dsinks", (np.array([h]),), total, 4 * _FLOAT32_NOISE * abs(size))


def _total(parts: list[Sum]) -> Sum:
    values, spreads = (np.stack(each) for each in zip(*parts, strict=True))
    return Sum(values.sum(axis=0), np.sqrt(np.square(spreads).sum(axis=0)))


def _check(
    outputs: Types, name: str, index: tuple[Any, ...], result: Sum, floor: float, dtype: np.dtype[Any]
) -> Check:
    terms = _ROUNDOFFS * float(ml_dtypes.finfo(dtype).eps) / 2 * result.spread
    return Check(name, index, result.value, terms + 2 * rounding_error(result.value, outputs[name]) + floor)


def _underflow(dtype: np.dtype[Any], factor: Floats) -> float:
    """The error from terms too small for `dtype`, in a product with `factor`."""
    column_norm = np.sqrt(np.einsum("ij,ij->j", factor, factor).max(initial=0))
    return float(2 * float(ml_dtypes.finfo(dtype).smallest_subnormal) * column_norm)


def _cancellation(backward: reference.Backward) -> float:
    """What float32 leaves of dP - D where the two are equal, as in a row with one key."""
    do, v = (np.sqrt(np.einsum("ij,ij->i", x, x).max(initial=0)) for x in (backward.do, backward.head.v))
    return float(_FLOAT32_NOISE / 16 * do * v / (1 - backward.head.dropout))


def _gradient_floor(backward: reference.Backward, factor: Floats, dtype: np.dtype[Any]) -> float:
    scale = abs(backward.head.scale)
    cancelled = 4 * scale * _cancellation(backward) * np.abs(factor).max(initial=0)
    return float(cancelled + max(scale, 1) * _underflow(dtype, factor))
