"""A variant of attention as PyTorch custom ops."""

from functools import partial
from typing import Any

from kernelmill.torch.custom_ops import define, differentiate, eager

from . import ops


def define_ops(name: str, added: str) -> tuple[Any, Any]:
    forward = define(f"{name}_fwd", _schema(ops.fmha_fwd, added), repeatable=True, complete=ops.with_seed)
    backward = define(f"{name}_bwd", _schema(ops.fmha_bwd, added), repeatable=True)
    names = [each.name for each in forward._schema.arguments[len(ops.fmha_fwd._schema.arguments) :]]
    gradients = partial(ops.gradients, backward=eager(backward), added=names)
    differentiate(forward, gradients, keep=["o", "lse"], zeros=False)
    return forward, backward


def _schema(plain: Any, added: str) -> str:
    parameters, _, results = str(plain._schema).partition("(")[2].rpartition(") -> ")
    return f"({', '.join(filter(None, [parameters, added]))}) -> {results}"
