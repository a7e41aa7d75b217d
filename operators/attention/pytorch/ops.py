"""Attention as PyTorch custom ops."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from kernelmill.torch.custom_ops import define, dense_rows, differentiate, eager
from kernelmill.torch.derivatives import MissingDerivativeError

# The seed and the offset are tensors, so that a compiled or captured graph can draw new ones for each run.
_FIRST = {
    "scale": "float? scale=None",
    "mask": 'str mask="0"',
    "dropout": "float dropout=0.0",
    **{name: f"Tensor? {name}=None" for name in ("seed", "offset", "bias", "alibi_slopes")},
    **{name: f"Tensor? {name}=None" for name in ("seqstart_q", "seqstart_k", "seqlen_k")},
    **{name: f"SymInt? {name}=None" for name in ("max_seqlen_q", "max_seqlen_k")},
}
_LAST = {
    "softcap": "float softcap=0.0",
    "sinks": "Tensor? sinks=None",
    "chunk": "int chunk=0",
    "cache_leftpad": "Tensor? cache_leftpad=None",
}
_FOR_CACHES = ("block_table", "k_scale", "v_scale")


def draw_seed(like: Tensor) -> Tensor:
    return torch.randint(2**63 - 1, (), device=like.device)


def with_seed(arguments: dict[str, Any]) -> None:
    if arguments.get("dropout") and "seed" not in arguments:
        arguments["seed"] = draw_seed(arguments["q"])


fmha_fwd = define(
    "fmha_fwd",
    f"(Tensor q, Tensor k, Tensor v, {', '.join(_FIRST.values())}, Tensor? block_table=None,"
    f" int? num_splits=None, bool lse=True, {', '.join(_LAST.values())}, Tensor? k_scale=None,"
    " Tensor? v_scale=None, bool deterministic=False) -> (Tensor o, Tensor lse)",
    repeatable=True,
    complete=with_seed,
)
fmha_bwd = define(
    "fmha_bwd",
    f"(Tensor do, Tensor q, Tensor k, Tensor v, Tensor o, Tensor lse, {', '.join(_FIRST.values())},"
    f" bool dbias=False, bool deterministic=False, {', '.join(_LAST.values())})"
    " -> (Tensor dq, Tensor dk, Tensor dv, Tensor dbias)",
    repeatable=True,
)
fmha_fwd_appendkv = define(
    "fmha_fwd_appendkv",
    "(Tensor(a!) k_cache, Tensor(b!) v_cache, Tensor k, Tensor v, Tensor cache_seqlens, Tensor? q=None,"
    " Tensor? rotary_cos=None, Tensor? rotary_sin=None, bool rotary_interleaved=True, bool causal=True,"
    " Tensor? cache_batch_idx=None, Tensor? block_table=None, Tensor? k_scale=None, Tensor? v_scale=None)"
    " -> (Tensor rotated_q, Tensor new_seqlens)",
    repeatable=True,
)
_backward = eager(fmha_bwd)


def gradients(
    call: Any, do: Tensor | None, dlse: Tensor | None, backward: Any = _backward, added: Sequence[str] = ()
) -> dict[str, Tensor | None]:
    """A variant gives its own backward, and the names of the arguments that it adds."""
    if not call.lse or any(getattr(call, name) is not None for name in _FOR_CACHES):
        raise MissingDerivativeError(
            f"attention has no gradient with lse=False, or with {', '.join(_FOR_CACHES)}"
        )
    o, lse = call.results
    do = torch.zeros_like(o) if do is None else dense_rows(do)
    given = {name: value for name in (*_FIRST, *_LAST, *added) if (value := getattr(call, name)) is not None}
    given.update(do=do, q=call.q, k=call.k, v=call.v, o=o, lse=lse, dbias="bias" in call.wanted)
    given["deterministic"] = call.deterministic or torch.are_deterministic_algorithms_enabled()
    found = dict(zip(("q", "k", "v", "bias"), backward(given), strict=True))
    if dlse is not None:
        through_lse = backward(given | _lse_as_output(call.v, o, dlse))
        for name, more in zip(found, through_lse, strict=True):
            if name != "v" and name in call.wanted:
                found[name] = found[name] + more
    if "bias" in call.wanted:
        found["bias"] = found["bias"].sum_to_size(call.bias.shape)
    if "sinks" in call.wanted:
        weights = torch.where(lse == -torch.inf, 0, (call.sinks[:, None] - lse).exp())
        found["sinks"] = (weights * ((0 if dlse is None else dlse) - (do.float() * o).sum(-1))).sum((0, 2))
    return found


def _lse_as_output(v: Tensor, o: Tensor, dlse: Tensor) -> dict[str, Any]:
    """Arguments that make the backward kernel differentiate lse.

    It takes a score's gradient as p · (do·v - do·o), and lse's is p · dlse.
    """
    do = torch.nn.functional.pad(dlse[..., None].to(o.dtype), (0, o.shape[-1] - 1))
    return {"do": do, "v": v.new_ones(v.shape), "o": torch.zeros_like(o), "dropout": 0.0}


differentiate(fmha_fwd, gradients, keep=["o", "lse"], zeros=False)
