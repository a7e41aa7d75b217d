"""The problem options of `kernelmill explain`. A call needs CK's own struct, so only C++ can launch one."""

from typing import Any

from kernelmill.library import Array, Binder, Binding
from kernelmill.profile import Maker, Option, Problem, choice, flag, integer

OPTIONS = (
    Option("prec", choice("fp16", "bf16"), "fp16", "the element type", ("dtype",)),
    Option("mode", choice("batch", "group", synonyms={"0": "batch", "1": "group"}), "batch", "or group"),
    Option("s", integer(0, 2**31 - 1), 3328, "the query length"),
    Option("s_k", integer(-1, 2**31 - 1), -1, "the key length; -1 for s"),
    Option("d", integer(1, 256), 128, "the head dim of q and k"),
    Option("d_v", integer(-1, 256), -1, "the head dim of v; -1 for d"),
    Option("mask", flag, 0, "whether there is one"),
    Option("bias", choice("none", "elementwise", "alibi"), "none", "its kind"),
    Option("dbias", flag, 0, "whether the bias gets a gradient"),
    Option("dropout", choice("none", "on", "stored"), "none", "stored keeps the random values"),
    Option("deterministic", flag, 0, "whether dq is summed in a fixed order"),
)


def bind(call: Binder, on_target: Array, **arguments: Any) -> Binding:
    """`on_target` is any array: where a call's arrays lie chooses its target."""
    return Binding(arguments, None)


def inputs(problem: Problem, make: Maker) -> dict[str, Any]:
    return {
        "on_target": make.random((1,), "fp32"),
        "dtype": problem["prec"],
        **{name: problem[name] for name in ("mode", "bias", "dropout")},
        **{name: bool(problem[name]) for name in ("mask", "deterministic")},
        "bias_grad": bool(problem["dbias"]),
        "seqlen_q": problem["s"],
        "seqlen_k": problem["s"] if problem["s_k"] < 0 else problem["s_k"],
        "hdim_q": problem["d"],
        "hdim_v": problem["d"] if problem["d_v"] < 0 else problem["d_v"],
    }
