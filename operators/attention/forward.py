"""fmha_fwd: the call, and what the profiler needs to know of it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from kernelmill.library import Array, Binder, Binding
from kernelmill.profile import Maker, Option, Problem, Work, flag, integer

from . import binding, ck_options, problems, small_problems
from .checks import forward_checks

settle = problems.settle
checks = forward_checks


def bind(
    call: Binder,
    q: Array,
    k: Array,
    v: Array,
    scale: float | None = None,
    mask: str | int = "0",
    bias: Array = None,
    alibi_slopes: Array = None,
    dropout: float = 0.0,
    seed: int | Array | None = None,
    offset: int | Array = 0,
    seqstart_q: Array = None,
    seqstart_k: Array = None,
    seqlen_k: Array = None,
    max_seqlen_q: int | None = None,
    max_seqlen_k: int | None = None,
    block_table: Array = None,
    num_splits: int | None = None,
    randval: Array = None,
    *,
    softcap: float = 0.0,
    sinks: Array = None,
    chunk: int = 0,
    k_scale: Array = None,
    v_scale: Array = None,
    cache_leftpad: Array = None,
    deterministic: bool = False,  # the forward always is, but one set of options should serve both calls
    out: Array = None,
    lse: bool | Array = True,
) -> Binding:
    """Attention over [batch, head, seq, dim] views. Returns (o, lse); lse is None with `lse=False`."""
    shared = binding.bind_tensors(call, q, k, v, seqstart_q, seqstart_k, block_table)
    binding.bind_scores(call, shared, scale, mask, bias, alibi_slopes)
    binding.bind_softmax(call, shared, softcap, sinks, chunk)
    binding.bind_cache_scales(call, shared, k_scale, v_scale)
    binding.bind_lengths(call, shared, seqlen_k, cache_leftpad, max_seqlen_q, max_seqlen_k)
    binding.bind_dropout(call, shared, dropout, seed, offset, randval)
    arguments, roles, rows = shared.arguments, shared.roles, shared.scores[:3]
    o = call.output("out", out, (*rows, arguments["hdim_v"]), roles["o"], binding.order_like(arguments["q"]))
    arguments.update(o=o, num_splits=num_splits)
    wanted, given = binding.optional_output(True if lse is None else lse)
    if not wanted:
        return Binding(arguments, (o.array, None))
    arguments["lse"] = call.output("lse", given, rows, roles["lse"])
    return Binding(arguments, (o.array, arguments["lse"].array))


OPTIONS = (
    *problems.OPTIONS,
    Option("lse", flag, 0, "1: store lse"),
    Option("num_splits", integer(), 0, "parts to cut the keys into; 0: the library chooses"),
    Option("page_block_size", integer(), 0, "keys in a page of the cache; 0: not paged"),
)


def _has_fp8_cache(problem: Problem) -> bool:
    return str(problem["prec"]).endswith("_fp8")


def inputs(problem: Problem, make: Maker) -> dict[str, Any]:
    made = problems.shared_inputs(problem, make, problem["page_block_size"])
    shape, element = (*made["q"].shape[:3], problem["d_v"]), make.roles(problem["prec"])["o"]
    out = make.output(shape, element, problems.order(problem["operm"]))
    if _has_fp8_cache(problem):
        made |= {
            f"{name}_scale": make.generator.uniform(0.2, 1.5, (problem["h_k"],)).astype(np.float32)
            for name in "kv"
        }
    return made | {"out": out, "lse": bool(problem["lse"]), "num_splits": problem["num_splits"]}


def work(problem: Problem) -> Work:
    size, dims = problems.sizes(problem), problem["d"] + problem["d_v"]
    key_bytes = 1 if _has_fp8_cache(problem) else 2
    column_bytes = 2 * problem["h"] * size.queries + key_bytes * problem["h_k"] * size.keys
    extras = size.bias_bytes + problem["h"] * (
        4 * problem["lse"] * size.queries + problem["randval"] * size.scores
    )
    return Work(2 * problem["h"] * size.scores * dims, column_bytes * dims + extras)


FOREIGN_OPTIONS = ck_options.FORWARD
from_traits = small_problems.from_traits


def from_trace(arguments: Mapping[str, Any], facts: Mapping[str, int]) -> Problem:
    return problems.shared_from_trace(arguments, facts) | {
        "lse": int(arguments["lse"] is not None),
        "num_splits": arguments["num_splits"],
        "page_block_size": arguments["page_size"] if arguments["block_table"] else 0,
    }
