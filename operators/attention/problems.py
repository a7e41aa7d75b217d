"""Attention's problems for the profiler, in the words of CK's command line."""

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernelmill.profile import Maker, Option, Problem, choice, flag, integer, number

from .masks import UNBOUNDED, parse_mask

SAME = -1
_INT32 = 2**31 - 1
_BIASES = {"0": "n", "none": "n", "1": "e", "elementwise": "e", "2": "a", "alibi": "a"}
_BIASES |= {"e:0": "e", "1:1": "e:1", "1:2": "e:2", "a:0": "a", "2:1": "a:1"}


def _lengths(text: str) -> int | str:
    text = text.removeprefix("[").removesuffix("]")
    if "," not in text:
        return integer(SAME, _INT32)(text)
    return ",".join(str(integer(0, _INT32)(part)) for part in text.split(","))


def _lengths_if_any(text: str) -> int | str:
    return _lengths(text) if text else SAME


def _mask(text: str) -> str:
    if kept := re.fullmatch(r"([tb]:-?\d+,-?\d+),(\d+)", text.lower()):
        if int(kept[2]):
            raise ValueError("asks for a window that also keeps the first keys, which attention lacks")
        text = kept[1]
    parse_mask(text.lower())
    return text.lower()


OPTIONS = (
    Option("mode", choice("0", "1", synonyms={"batch": "0", "group": "1"}), "0", "0: batch; 1: group"),
    Option("b", integer(SAME, _INT32), SAME, "sequences; -1: 2, or as many as -s lists", ("batch",)),
    Option("h", integer(1), 8, "query heads", ("heads", "heads_q")),
    Option("h_k", integer(SAME), SAME, "key heads; -1: as -h", ("heads_k",)),
    Option(
        "s", _lengths, 3328, "query length; in group mode the mean, or each", ("seq", "seqlen", "seqlen_q")
    ),
    Option("s_k", _lengths, SAME, "key length, or each; -1: as -s", ("seqlen_k",)),
    Option("s_kpad", _lengths, SAME, "the length of each key slot; -1: no padding"),
    Option("kv_eff_lens", _lengths_if_any, SAME, "each sequence's keys, in slots of -s_k; -1: all of them"),
    Option("d", integer(1), 128, "head dim of q and k", ("dim", "hdim", "hdim_q")),
    Option("d_v", integer(SAME), SAME, "head dim of v; -1: as -d", ("hdim_v",)),
    Option("scale", number(), 0.0, "multiplies q·kᵀ; 0: 1/√d", ("scale_s",)),
    Option("iperm", flag, 1, "inputs: 1 is batch, head, seq, dim; 0 is batch, seq, head, dim"),
    Option("operm", flag, 1, "the same for o"),
    Option(
        "bias",
        choice("n", "e", "e:1", "e:2", "a", "a:1", synonyms=_BIASES),
        "n",
        "n; e, e:1 (each head), e:2 (each batch and head); a (ALiBi), a:1 (each batch)",
    ),
    Option("prec", str.lower, "fp16", "the dtype; fp16_fp8 and bf16_fp8 have an fp8 cache", ("dtype",)),
    Option("mask", _mask, "0", "0, t, b, t:L,R, b:L,R, xt:W, xb:W or g:Y,X"),
    Option("chunk", integer(0, _INT32), 0, "a query sees only the keys in its chunk of this length; 0: off"),
    Option("softcap", number(0), 0.0, "caps each score softly at this; 0: off", ("logits_soft_cap",)),
    Option("sinks", flag, 0, "1: a sink for each head and, in the backward, its gradient"),
    Option("vlayout", choice("r", "c", synonyms={"row": "r", "col": "c"}), "r", "v is row- or column-major"),
    Option("p_drop", number(0, 1), 0.0, "the probability of dropout", ("dropout",)),
    Option("drop_seed", integer(0, 2**64 - 1), 1, "dropout's seed"),
    Option("drop_offset", integer(0, 2**64 - 1), 0, "dropout's offset"),
    Option("drop_prefs", flag, 0, "1: the seed and the offset are in device memory"),
    Option("randval", flag, 0, "1: store dropout's random values"),
)


def settle(problem: Problem) -> Problem:
    """Replaces each "same as" by its value, and refuses options that contradict each other."""
    settled = dict(problem)
    for name, other in (("h_k", "h"), ("s_k", "s"), ("d_v", "d")):
        if problem[name] == SAME:
            settled[name] = problem[other]
    if problem["kv_eff_lens"] != SAME:
        slots = settled["s_k"] if problem["s_kpad"] == SAME else problem["s_kpad"]
        settled.update(s_k=problem["kv_eff_lens"], s_kpad=slots, kv_eff_lens=SAME)
    listed = max(len(_listed(settled[name])) for name in ("s", "s_k", "s_kpad"))
    if problem["b"] == SAME:
        settled["b"] = listed if listed > 1 else 2
    if settled["s"] == SAME:
        raise ValueError("-s cannot be -1")
    if settled["h_k"] == 0 or settled["h"] % settled["h_k"]:
        raise ValueError(f"-h={settled['h']} must be a multiple of -h_k={settled['h_k']}")
    if problem["mode"] == "0" and isinstance(problem["s"], str):
        raise ValueError(f"-s={problem['s']} needs group mode (-mode=1). To sweep, write --s={problem['s']}")
    return settled


class Lengths(NamedTuple):
    """One value for each sequence."""

    queries: NDArray[np.int64]
    keys: NDArray[np.int64]
    slots: NDArray[np.int64]


def lengths(problem: Problem) -> Lengths:
    queries, keys = _each(problem, "s"), _each(problem, "s_k")
    slots = keys
    if problem["s_kpad"] != SAME:
        slots = _each(problem, "s_kpad", vary=False)
        if isinstance(problem["s_k"], int) and problem["s_k"] <= slots.min(initial=_INT32):
            keys = np.minimum(keys, slots)  # a length that was drawn around -s_k
        if (keys > slots).any():
            raise ValueError(f"-s_kpad={problem['s_kpad']} is shorter than the keys, -s_k={problem['s_k']}")
    if problem["mode"] == "0":
        slots = np.full_like(slots, slots.max(initial=0))
    return Lengths(queries, keys, slots)


def _listed(value: int | str) -> list[int]:
    return [int(part) for part in str(value).split(",")]


def _each(problem: Problem, name: str, vary: bool = True) -> NDArray[np.int64]:
    """In group mode, lengths that are not listed are spread by up to half around the last that is."""
    given = _listed(problem[name])
    listed = given[: problem["b"]] if len(given) > 1 else []
    rest = np.full(problem["b"] - len(listed), given[-1])
    if vary and problem["mode"] == "1":
        pairs = len(rest) // 2
        shifts = (np.random.default_rng(0).random(pairs) * (given[-1] // 2)).astype(np.int64)
        rest[: 2 * pairs] += np.stack([shifts, -shifts], axis=1).reshape(-1)
    return np.concatenate([listed, rest]).astype(np.int64)


def visible_keys(mask: str, queries: int, keys: int, chunk: int = 0) -> NDArray[np.int64]:
    """How many keys each row of a sequence sees."""
    corner, left, right = parse_mask(mask)
    diagonal = np.arange(queries) + (0 if corner == "top_left" else keys - queries)
    first = np.zeros_like(diagonal) if left == UNBOUNDED else np.maximum(diagonal - left, 0)
    end = np.full_like(diagonal, keys) if right == UNBOUNDED else np.minimum(diagonal + right + 1, keys)
    if chunk:
        start = diagonal // chunk * chunk
        first, end = np.maximum(first, start), np.minimum(end, start + chunk)
    return np.asarray(np.maximum(end - first, 0))


class Sizes(NamedTuple):
    """Elements of one head, summed over the sequences, and the bytes of a bias."""

    queries: int
    keys: int
    scores: float
    bias_bytes: float


def sizes(problem: Problem) -> Sizes:
    queries, keys, _ = lengths(problem)
    shapes, counts = np.unique(np.stack([queries, keys], axis=1), axis=0, return_counts=True)
    seen = [visible_keys(problem["mask"], q, k, problem["chunk"]).sum() for q, k in shapes]
    scores = float(np.dot(seen, counts))
    shared = problem["b"] if problem["mode"] == "0" and problem["b"] else 1
    copies = {"e": 1 / shared, "e:1": problem["h"] / shared, "e:2": problem["h"]}.get(problem["bias"], 0)
    return Sizes(int(queries.sum()), int(keys.sum()), scores, 2 * scores * copies)


def order(permuted: int, transposed: bool = False) -> tuple[int, ...]:
    """The memory order that -iperm or -operm names, of a [batch, head, seq, dim] view."""
    if transposed:
        return (0, 1, 3, 2)
    return (0, 1, 2, 3) if permuted else (0, 2, 1, 3)


def shared_inputs(problem: Problem, make: Maker, page_size: int = 0) -> dict[str, Any]:
    roles, each, group = make.roles(problem["prec"]), lengths(problem), problem["mode"] == "1"
    entries = 1 if group else problem["b"]
    total_q, total_k = (int(n.sum() if group else n.max(initial=0)) for n in (each.queries, each.slots))
    inputs: dict[str, Any] = {"mask": problem["mask"], "scale": problem["scale"] or None}
    inputs.update(dropout=problem["p_drop"], seed=problem["drop_seed"], offset=problem["drop_offset"])
    inputs.update(softcap=problem["softcap"], chunk=problem["chunk"])
    if problem["drop_prefs"]:
        inputs.update({name: np.array([inputs[name]], np.uint64) for name in ("seed", "offset")})
    key_rows = (entries, problem["h_k"], total_k)
    if page_size:
        width = -(-int(each.slots.max(initial=0)) // page_size)
        pages = make.generator.permutation(problem["b"] * width).astype(np.int32)
        inputs["block_table"] = pages.reshape(problem["b"], width)
        key_rows, total_k = (len(pages), problem["h_k"], page_size), width * page_size
    if page_size or problem["s_kpad"] != SAME or (each.keys != each.slots).any():
        inputs["seqlen_k"] = each.keys.astype(np.int32)
    if group:
        inputs.update(_starts("q", each.queries), **({} if page_size else _starts("k", each.slots)))
    rows, v_order = order(problem["iperm"]), order(problem["iperm"], problem["vlayout"] == "c")
    inputs["q"] = make.random((entries, problem["h"], total_q, problem["d"]), roles["q"], rows)
    inputs["k"] = make.random((*key_rows, problem["d"]), roles["k"], rows)
    inputs["v"] = make.random((*key_rows, problem["d_v"]), roles["v"], v_order)
    scores = (entries, problem["h"], total_q, total_k)
    if problem["sinks"]:
        inputs["sinks"] = make.random((problem["h"],), "fp32")
    if problem["randval"]:
        inputs["randval"] = make.output(scores, roles["randval"])
    return inputs | _bias(problem, make, scores)


def _starts(side: str, each: NDArray[np.int64]) -> dict[str, Any]:
    if each.sum() > _INT32:
        raise ValueError(f"the sequences' lengths add up to {each.sum()}, which is above {_INT32}")
    starts = np.concatenate([[0], np.cumsum(each)]).astype(np.int32)
    return {f"seqstart_{side}": starts, f"max_seqlen_{side}": int(each.max(initial=0))}


def _bias(problem: Problem, make: Maker, scores: tuple[int, ...]) -> dict[str, Any]:
    kind, heads = problem["bias"], problem["h"]
    if kind.startswith("e"):
        leading = {"e": (1, 1), "e:1": (1, heads), "e:2": scores[:2]}[kind]
        return {"bias": make.random((*leading, *scores[2:]), make.roles(problem["prec"])["bias"])}
    if kind == "n":
        return {}
    slopes = 2.0 ** (-8 * np.arange(1, heads + 1) / heads)
    if kind == "a:1":
        slopes = slopes * make.generator.uniform(0.5, 1, (problem["b"], 1))
    return {"alibi_slopes": slopes.astype(np.float32)}


def shared_from_trace(arguments: Mapping[str, Any], facts: Mapping[str, int]) -> dict[str, Any]:
    """A trace has no lengths from the device, so each sequence gets the longest."""
    batch, group = arguments["batch"], arguments["seqstart_q"] is not None
    q, v = arguments["q"]["strides"], arguments["v"]["strides"] if arguments["v"] else [1] * 4
    o = arguments["o"]["strides"]
    window = f"{arguments['mask'][0]}:{arguments['window_left']},{arguments['window_right']}"
    problem = {"mode": int(group), "b": batch, "h": arguments["heads_q"], "h_k": arguments["heads_k"]}
    for name, fact in (("s", "seqlen_q"), ("s_k", "seqlen_k")):
        problem[name] = ",".join([str(facts[fact])] * (batch if group else 1))
    return problem | {
        "s_kpad": facts["seqlen_k"] if arguments["real_seqlen_k"] else SAME,
        "d": arguments["hdim_q"],
        "d_v": arguments["hdim_v"],
        "scale": arguments["scale"],
        "iperm": int(q[1] >= q[2]),
        "operm": int(o[1] >= o[2]),
        "bias": _traced_bias(arguments),
        "prec": arguments["dtype"],
        "mask": "0" if arguments["mask"] == "none" else window,
        "chunk": arguments["chunk"],
        "softcap": arguments["softcap"],
        "sinks": int(arguments["sinks"] is not None),
        "vlayout": "r" if v[3] == 1 else "c",
        "p_drop": arguments["dropout"],
        "drop_prefs": int(arguments["device_seed"] is not None),
        "randval": int(arguments["randval"] is not None),
    }


def _traced_bias(arguments: Mapping[str, Any]) -> str:
    if slopes := arguments["alibi_slopes"]:
        return "a:1" if slopes["strides"][0] else "a"
    if bias := arguments["bias"]:
        return "e:2" if bias["strides"][0] else "e:1" if bias["strides"][1] else "e"
    return "n"
