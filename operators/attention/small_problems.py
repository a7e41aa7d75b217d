"""The problem on which `kernelmill verify` runs an instance of the forward or the backward."""

from collections.abc import Mapping
from typing import Any

from kernelmill.profile import Problem

# The options that make a call demand a trait's value. The options' defaults give the other values.
_DEMANDING: dict[tuple[str, Any], dict[str, Any]] = {
    ("mode", "group"): {"mode": 1},
    ("bias", "elementwise"): {"bias": "e:2"},
    ("bias", "alibi"): {"bias": "a:1"},
    ("bias_grad", True): {"dbias": 1},
    ("softcap", True): {"softcap": 1.5},  # low enough to bend scores of unit size
    ("lse", True): {"lse": 1},
    ("dropout", "on"): {"p_drop": 0.25},
    ("dropout", "stored"): {"p_drop": 0.25, "randval": 1},
    ("deterministic", True): {"deterministic": 1},
    ("v_layout", "col"): {"vlayout": "c"},
    ("paged", True): {"page_block_size": 16},
    ("split", True): {"num_splits": 2, "lse": 1},  # with one split, the combining kernel would not run
    ("prefers", "tall"): {"num_splits": 2, "lse": 1},
    ("prefers", "prefill"): {"num_splits": 1},
}
_DECODED_QUERIES, _DECODED_KEYS = 3, 301
_TALL_QUERIES, _TALL_KEYS = 70, 651  # with two heads packed, more rows than one tile holds


def from_traits(traits: Mapping[str, Any], facts: Mapping[str, int]) -> Problem:
    vector, group = facts["alignment"] // 2, traits["mode"] == "group"
    if traits["dtype"].endswith("_fp8") and vector == 8:
        vector = 16  # TMA needs rows of whole 16 bytes
    # Twice the keys go round a pipeline's ring of stages.
    queries, keys = facts["seqlen_q"], 2 * facts["seqlen_k"]
    prefers = traits.get("prefers", "none")
    if prefers == "tall":
        queries, keys = max(queries, _TALL_QUERIES), _TALL_KEYS  # a paged prefill kernel serves these too
    elif traits.get("split") and prefers == "none":
        queries, keys = _DECODED_QUERIES, _DECODED_KEYS
    whole_columns = traits.get("v_layout") == "col" and vector > 1
    keys = keys // vector * vector if whole_columns else keys
    problem: dict[str, Any] = {"prec": traits["dtype"], "b": 2, "h": 4, "h_k": 2, "iperm": 0}
    problem |= {"d": facts["hdim_q"] // vector * vector, "d_v": facts["hdim_v"] // vector * vector}
    problem |= {"s": f"{queries},{queries // 3}" if group else queries, "s_k": keys}
    if group or (facts["ragged_k"] and not whole_columns):
        problem |= {"s_k": f"{keys},{keys // 3}", "s_kpad": keys}
    if facts["mappable_bias"] and keys % 8:  # the slots make up a row of the bias, which needs whole vectors
        problem["s_kpad"] = f"{keys},{keys + -2 * keys % 8}" if group else keys + -keys % 8
    if traits["mask"] or prefers == "tall":
        problem["mask"] = f"b:{3 * keys // 4},0"
    for demand, options in _DEMANDING.items():  # a later entry overrides an earlier one
        if demand in traits.items():
            problem |= options
    return problem
