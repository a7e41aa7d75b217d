"""fmha_bwd: the call, and what the profiler needs to know of it."""

from collections.abc import Mapping
from typing import Any

from kernelmill.library import Array, Binder, Binding
from kernelmill.profile import Maker, Option, Problem, Work, flag

from . import binding, ck_options, problems, small_problems
from .checks import backward_checks
from .saved import fill_saved

checks = backward_checks


def bind(
    call: Binder,
    do: Array,
    q: Array,
    k: Array,
    v: Array,
    o: Array,
    lse: Array,
    dbias: bool | Array = False,
    deterministic: bool = False,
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
    block_table: None = None,
    num_splits: None = None,
    randval: Array = None,
    *,
    softcap: float = 0.0,
    sinks: Array = None,
    chunk: int = 0,
    cache_leftpad: Array = None,
    dsinks: Array = None,
    dq: Array = None,
    dk: Array = None,
    dv: Array = None,
) -> Binding:
    """Attention's gradients, from the forward's arguments and results. Returns (dq, dk, dv, dbias)."""
    if block_table is not None or num_splits is not None:
        raise ValueError("block_table and num_splits are for decoding: the backward takes neither")
    shared = binding.bind_tensors(call, q, k, v, seqstart_q, seqstart_k, None)
    binding.bind_scores(call, shared, scale, mask, bias, alibi_slopes)
    binding.bind_softmax(call, shared, softcap, sinks, chunk)
    binding.bind_lengths(call, shared, seqlen_k, cache_leftpad, max_seqlen_q, max_seqlen_k)
    binding.bind_dropout(call, shared, dropout, seed, offset, randval)
    arguments, roles, rows = shared.arguments, shared.roles, shared.scores[:3]
    arguments["deterministic"] = bool(deterministic)
    arguments["o"] = call.input("o", o, (*rows, arguments["hdim_v"]), roles["o"])
    arguments["d_o"] = call.input("do", do, (*rows, arguments["hdim_v"]), roles["d_o"])
    arguments["lse"] = call.input("lse", lse, rows, roles["lse"])
    for name, given in (("dq", dq), ("dk", dk), ("dv", dv)):
        like = arguments[name[1]]
        arguments[name] = call.output(name, given, like.shape, roles[name], binding.order_like(like))
    if dsinks is not None:
        if sinks is None:
            raise ValueError("dsinks needs sinks")
        arguments["dsinks"] = call.output("dsinks", dsinks, (arguments["heads_q"],), "fp32")
    gradients = tuple(arguments[name].array for name in ("dq", "dk", "dv"))
    wanted, given = binding.optional_output(dbias)
    if not wanted:
        return Binding(arguments, (*gradients, None))
    if bias is None:
        raise ValueError("dbias needs a bias: only an elementwise bias has a gradient")
    element = "fp32" if arguments.get("bias_fp32") else roles["dbias"]
    arguments["dbias"] = call.output("dbias", given, shared.scores, element)
    return Binding(arguments, (*gradients, arguments["dbias"].array))


OPTIONS = (
    *problems.OPTIONS,
    Option("dbias", flag, 0, "1: compute the gradient of an elementwise bias"),
    Option("deterministic", flag, 0, "1: dq is bit-identical from run to run"),
)


def settle(problem: Problem) -> Problem:
    if problem["dbias"] and not problem["bias"].startswith("e"):
        raise ValueError("-dbias=1 needs -bias=e: only an elementwise bias has a gradient")
    return problems.settle(problem)


def inputs(problem: Problem, make: Maker) -> dict[str, Any]:
    made, roles = problems.shared_inputs(problem, make), make.roles(problem["prec"])
    rows = made["q"].shape[:3]
    for name, role in (("o", "o"), ("do", "d_o")):
        made[name] = make.random((*rows, problem["d_v"]), roles[role], problems.order(problem["operm"]))
    made["lse"] = make.random(rows, roles["lse"])
    if problem["sinks"]:
        made["dsinks"] = make.output((problem["h"],), "fp32")
    if not make.blank:
        fill_saved(made, make.sample)
    return made | {"dbias": bool(problem["dbias"]), "deterministic": bool(problem["deterministic"])}


def work(problem: Problem) -> Work:
    size, d, d_v = problems.sizes(problem), problem["d"], problem["d_v"]
    rows = problem["h"] * size.queries + problem["h_k"] * size.keys
    stored = (2 * problem["dbias"] + problem["randval"]) * size.scores
    extras = size.bias_bytes + problem["h"] * (4 * size.queries + stored)
    return Work(2 * problem["h"] * size.scores * (3 * d + 2 * d_v), 4 * rows * (d + d_v) + extras)


FOREIGN_OPTIONS = ck_options.BACKWARD
from_traits = small_problems.from_traits


def from_trace(arguments: Mapping[str, Any], facts: Mapping[str, int]) -> Problem:
    own = {"dbias": int(arguments["dbias"] is not None), "deterministic": int(arguments["deterministic"])}
    return problems.shared_from_trace(arguments, facts) | own
