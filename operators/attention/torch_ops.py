"""Attention as PyTorch custom ops, and a drop-in for PyTorch's own function."""

import math
from typing import Any

import torch
from torch import Tensor

from kernelmill.torch.custom_ops import define, dense_rows, differentiate

__all__ = ["fmha_bwd", "fmha_fwd", "scaled_dot_product_attention"]

# The seed and the offset are tensors, so that a compiled or captured graph can draw new ones for each run.
_SHARED = {
    "scale": "float? scale=None",
    "mask": 'str mask="0"',
    "dropout": "float dropout=0.0",
    **{name: f"Tensor? {name}=None" for name in ("seed", "offset", "bias", "alibi_slopes")},
    **{name: f"Tensor? {name}=None" for name in ("seqstart_q", "seqstart_k", "seqlen_k")},
    **{name: f"SymInt? {name}=None" for name in ("max_seqlen_q", "max_seqlen_k")},
}
_SHARED_SCHEMA = ", ".join(_SHARED.values())

fmha_fwd = define(
    "fmha_fwd",
    f"(Tensor q, Tensor k, Tensor v, {_SHARED_SCHEMA}, Tensor? block_table=None, int? num_splits=None,"
    " bool lse=True) -> (Tensor o, Tensor lse)",
)
fmha_bwd = define(
    "fmha_bwd",
    f"(Tensor do, Tensor q, Tensor k, Tensor v, Tensor o, Tensor lse, {_SHARED_SCHEMA}, bool dbias=False,"
    " bool deterministic=False) -> (Tensor dq, Tensor dk, Tensor dv, Tensor dbias)",
)


def _gradients(call: Any, do: Tensor, _: Tensor) -> dict[str, Tensor | None]:
    if call.block_table is not None or not call.lse:
        raise ValueError("attention has no gradient with a block_table, or with lse=False")
    with_bias = "bias" in call.wanted
    dq, dk, dv, dbias = fmha_bwd(
        *(dense_rows(do), call.q, call.k, call.v, *call.results),
        **{name: getattr(call, name) for name in _SHARED},
        dbias=with_bias,
        deterministic=torch.are_deterministic_algorithms_enabled(),
    )
    return {"q": dq, "k": dk, "v": dv, "bias": dbias.sum_to_size(call.bias.shape) if with_bias else None}


differentiate(fmha_fwd, _gradients, keep=["o", "lse"], constant=["lse"])


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """`torch.nn.functional.scaled_dot_product_attention`, for float16 and bfloat16."""
    if min(query.dim(), key.dim(), value.dim()) < 2:
        raise ValueError("query, key and value must each have at least two dimensions")
    rank = max(query.dim(), key.dim(), value.dim())
    q, k, v = (_with_heads(dense_rows(_autocast(each))) for each in (query, key, value))
    batch = torch.broadcast_shapes(q.shape[:-3], k.shape[:-3], v.shape[:-3])
    heads_q, heads_k = _head_counts(q, k, v, enable_gqa)
    bias = None if attn_mask is None else _fold(_with_heads(_bias(attn_mask, q.dtype)), batch)
    q, k, v = _fold(q, batch, heads_q), _fold(k, batch, heads_k), _fold(v, batch, heads_k)
    training = torch.is_grad_enabled() and any(t is not None and t.requires_grad for t in (q, k, v, bias))
    dropout = 0.0 if dropout_p == 1 else dropout_p
    seed = torch.randint(2**63 - 1, (), device=q.device) if dropout else None
    o, _ = fmha_fwd(q, k, v, scale, "t" if is_causal else "0", dropout, seed, bias=bias, lse=training)
    if dropout_p == 1:
        o = o * 0
    return o if rank == 4 else o.reshape((*batch, *o.shape[1:])[-rank:])


def _autocast(tensor: Tensor) -> Tensor:
    kind = tensor.device.type
    casting = kind != "meta" and torch.is_autocast_enabled(kind)
    return tensor.to(torch.get_autocast_dtype(kind)) if casting else tensor


def _with_heads(tensor: Tensor) -> Tensor:
    return tensor if tensor.dim() >= 3 else tensor[(None,) * (3 - tensor.dim())]


def _head_counts(q: Tensor, k: Tensor, v: Tensor, enable_gqa: bool) -> tuple[int, int]:
    heads_q, heads_k = q.shape[-3], max(k.shape[-3], v.shape[-3])
    if enable_gqa or heads_k in (1, heads_q):
        return heads_q, heads_k
    if heads_q != 1:
        raise ValueError(f"query has {heads_q} heads and key has {heads_k}: that needs enable_gqa=True")
    return heads_k, heads_k


def _fold(tensor: Tensor, batch: tuple[int, ...], heads: int | None = None) -> Tensor:
    """As [batch, head, rows, columns]. Without `heads`, what broadcasts is left to the kernel."""
    if heads is None and len(batch) <= 1:
        return tensor
    inner = (tensor.shape[-3] if heads is None else heads, *tensor.shape[-2:])
    if len(batch) == 1 and tensor.shape == (*batch, *inner):
        return tensor
    return tensor.expand(*batch, *inner).reshape(math.prod(batch), *inner)


def _bias(mask: Tensor, dtype: torch.dtype) -> Tensor:
    if mask.dtype == torch.bool:
        return torch.full_like(mask, -math.inf, dtype=dtype).masked_fill(mask, 0)
    if mask.dtype == dtype:
        return mask
    if not mask.is_floating_point():
        raise ValueError(f"attn_mask must be boolean or floating-point, not {mask.dtype}")
    # Finite values must stay finite: a row of huge ones is attended to evenly, a row of -inf not at all.
    limits = torch.finfo(dtype)
    return torch.where(mask.isinf(), mask, mask.float().clamp(limits.min, limits.max)).to(dtype)
