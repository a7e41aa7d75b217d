"""fmha_fwd_appendkv's problems for the profiler, in the words of CK's command line, and their checks."""

from collections.abc import Iterator, Mapping
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from kernelmill.profile import Check, Maker, Option, Problem, Sampler, Work, flag, integer, rounding_error

from . import reference

SAME = -1
_FLOAT32_NOISE = 2.0**-21  # of two products, their sum and a division, relative to a row's largest element

OPTIONS = (
    Option("b", integer(), 2, "sequences", ("batch",)),
    Option("h", integer(1), 8, "query heads", ("heads", "heads_q")),
    Option("h_k", integer(SAME), SAME, "key heads; -1: as -h", ("heads_k",)),
    Option("s", integer(), 1, "queries, which are rotated too", ("seqlen_q",)),
    Option("s_k", integer(), 1024, "keys that the longest sequence has before the call", ("seqlen_k",)),
    Option("s_knew", integer(SAME), SAME, "new keys; -1: as -s", ("seqlen_new",)),
    Option("d", integer(1), 128, "head dim of q and k", ("dim", "hdim", "hdim_q")),
    Option("d_v", integer(SAME), SAME, "head dim of v; -1: as -d", ("hdim_v",)),
    Option("rotary_dim", integer(SAME), 0, "elements of a head that are rotated; -1: all"),
    Option("rotary_interleaved", flag, 1, "1: neighbours pair up; 0: the two halves do"),
    Option("causal", flag, 1, "1: queries have consecutive positions; 0: all have the first new key's"),
    Option("page_block_size", integer(), 0, "keys in a page of the cache; 0: not paged"),
    Option("cache_batch_idx", flag, 0, "1: sequences lie in the cache in another order"),
    Option("iperm", flag, 1, "1 is batch, head, seq, dim; 0 is batch, seq, head, dim"),
    Option("prec", str.lower, "fp16", "the dtype; fp16_fp8 and bf16_fp8 have an fp8 cache", ("dtype",)),
)


def settle(problem: Problem) -> Problem:
    others = {
        "h_k": problem["h"],
        "s_knew": problem["s"],
        "d_v": problem["d"],
        "rotary_dim": problem["d"] & ~1,
    }
    settled = {**problem, **{name: other for name, other in others.items() if problem[name] == SAME}}
    if settled["rotary_dim"] % 2 or settled["rotary_dim"] > settled["d"]:
        raise ValueError(f"-rotary_dim={settled['rotary_dim']} must be even, and at most -d={settled['d']}")
    if problem["page_block_size"] and problem["cache_batch_idx"]:
        raise ValueError("give -page_block_size or -cache_batch_idx, not both")
    return settled


def inputs(problem: Problem, make: Maker) -> dict[str, Any]:
    roles, draw = make.roles(problem["prec"]), make.generator
    batch, heads, new, order = (
        problem["b"],
        problem["h_k"],
        problem["s_knew"],
        None if problem["iperm"] else (0, 2, 1, 3),
    )
    room = max(problem["s_k"] + max(new, problem["s"]), 1)
    cached = draw.integers(problem["s_k"] // 2, problem["s_k"] + 1, batch, np.int32)
    cached[:1] = problem["s_k"]
    made: dict[str, Any] = {"cache_seqlens": cached, "causal": bool(problem["causal"])}
    entries, rows = batch, problem["page_block_size"] or room
    if problem["page_block_size"]:
        entries = batch * (width := -(-room // rows))
        made["block_table"] = draw.permutation(entries).astype(np.int32).reshape(batch, width)
    elif problem["cache_batch_idx"]:
        entries = batch + 1
        made["cache_batch_idx"] = draw.permutation(entries)[:batch].astype(np.int32)
    for name, width in (("k", problem["d"]), ("v", problem["d_v"])):
        made[name] = make.random((batch, heads, new, width), roles[name], order)
        made[f"{name}_cache"] = make.random((entries, heads, rows, width), roles["cache"], order)
        if roles["cache"] != roles[name]:
            made[f"{name}_scale"] = np.asarray(draw.uniform(0.004, 0.04, heads), np.float32)
    if problem["rotary_dim"]:
        made["q"] = make.random((batch, problem["h"], problem["s"], problem["d"]), roles["q"], order)
        made["rotary_interleaved"] = bool(problem["rotary_interleaved"])
        for name in ("rotary_cos", "rotary_sin"):
            made[name] = make.random((room, problem["rotary_dim"] // 2), roles["rotary"])
    return made


def checks(
    inputs: Mapping[str, Any], outputs: Mapping[str, np.dtype[Any]], sample: Sampler
) -> Iterator[Check]:
    cached, new = inputs["cache_seqlens"].astype(np.int64), inputs["k"].shape[2]
    yield Check("new_seqlens", (np.arange(len(cached)),), cached + new, 0)
    for name in ("k", "v"):
        cache = inputs[f"{name}_cache"]
        untouched = np.full((cache.shape[0], cache.shape[2]), sample.everything)
        for sequence in map(int, sample.slices(len(cached))):
            rows = sample.rows(new)
            entries, places = _places(inputs, sequence, cached[sequence] + rows)
            untouched[entries, places] = False
            value, noise = _expected(inputs, name, sequence, rows, cached[sequence] + rows)
            if cache.itemsize == 1:
                largest = float(ml_dtypes.finfo(cache.dtype).max)
                value = np.clip(value, -largest, largest)
            tolerance = rounding_error(np.abs(value) + noise, cache.dtype) + noise
            index = (entries[None], np.arange(cache.shape[1])[:, None], places[None])
            yield Check(f"{name}_cache", index, value, tolerance)
        entries, places = np.nonzero(untouched)
        index = (entries[None], np.arange(cache.shape[1])[:, None], places[None])
        yield Check(f"{name}_cache", index, cache[index].astype(np.float64), 0)
    for sequence in map(int, sample.slices(len(cached)) if "rotated_q" in outputs else ()):
        rows = sample.rows(inputs["q"].shape[2])
        value, noise = _expected(
            inputs, "q", sequence, rows, cached[sequence] + rows * inputs.get("causal", True)
        )
        tolerance = rounding_error(np.abs(value) + noise, outputs["rotated_q"]) + noise
        yield Check("rotated_q", (sequence, np.arange(len(value))[:, None], rows[None]), value, tolerance)


def _places(
    inputs: Mapping[str, Any], sequence: int, positions: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    entry = inputs["cache_batch_idx"][sequence] if "cache_batch_idx" in inputs else sequence
    pages = inputs["block_table"][sequence] if "block_table" in inputs else None
    return reference.cache_places(positions, entry, pages, inputs["k_cache"].shape[2])


def _expected(
    inputs: Mapping[str, Any], name: str, sequence: int, rows: NDArray[Any], positions: NDArray[Any]
) -> tuple[reference.Floats, reference.Floats]:
    """Some rows of q, k or v as they should be stored, and the error that float32 arithmetic may add."""
    value = inputs[name][sequence][:, rows].astype(np.float64)
    size = np.abs(value)
    if name != "v" and "rotary_cos" in inputs:
        cos, sin = (inputs[table][positions].astype(np.float64) for table in ("rotary_cos", "rotary_sin"))
        factor = np.maximum(1, np.abs(cos) + np.abs(sin)).max(axis=1, keepdims=True, initial=1)
        size = size.max(axis=2, keepdims=True) * factor
        value = reference.rotated(value, cos, sin, inputs.get("rotary_interleaved", True))
    scale = np.reshape(inputs.get(f"{name}_scale", 1.0), (-1, 1, 1)).astype(np.float64)
    return value / scale, _FLOAT32_NOISE * size / np.abs(scale)


def work(problem: Problem) -> Work:
    stored = problem["b"] * problem["h_k"] * problem["s_knew"] * (problem["d"] + problem["d_v"])
    rotated_rows = problem["b"] * (problem["h"] * problem["s"] + problem["h_k"] * problem["s_knew"])
    queries = problem["b"] * problem["h"] * problem["s"] * problem["d"] * (problem["rotary_dim"] > 0)
    moved = stored * (3 if problem["prec"].endswith("fp8") else 4) + 4 * queries
    return Work(3 * rotated_rows * problem["rotary_dim"], moved)


def from_trace(arguments: Mapping[str, Any], facts: Mapping[str, int]) -> Problem:
    paged, new = arguments["block_table"] is not None, arguments["seqlen_new"]
    room = arguments["cache_rows"] * (arguments["table_width"] if paged else 1)
    names = {"b": "batch", "h_k": "heads_k", "s": "seqlen_q", "d": "hdim_q", "d_v": "hdim_v", "prec": "dtype"}
    return {option: arguments[name] for option, name in names.items()} | {
        "h": max(arguments["heads_q"], 1),
        "s_k": max(room - new, 0),
        "s_knew": new,
        "rotary_dim": arguments["rotary_dim"],
        "rotary_interleaved": int(arguments["rotary_interleaved"]),
        "causal": int(arguments["causal"]),
        "page_block_size": arguments["cache_rows"] if paged else 0,
        "cache_batch_idx": int(arguments["cache_batch_idx"] is not None),
    }


def from_traits(traits: Mapping[str, Any], facts: Mapping[str, int]) -> Problem:
    sizes = {"h": 4, "h_k": 2, "s": 5, "s_k": 29, "d": 72 if facts["alignment"] == 8 else 59}
    return {"prec": traits["dtype"], "rotary_dim": 48, "page_block_size": 16, **sizes}
