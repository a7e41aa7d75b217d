"""A drop-in for PyTorch's own attention function."""

import math
from typing import Any

import torch
from torch import Tensor

from kernelmill.torch.custom_ops import dense_rows, eager, may_differentiate

from .ops import draw_seed, fmha_fwd

_forward = eager(fmha_fwd)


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
    options: dict[str, Any] = {"mask": "t"} if is_causal else {}
    if scale is not None:
        options["scale"] = scale
    if attn_mask is None and not dropout_p and _is_ready(query, key, value, enable_gqa):
        lse = may_differentiate(query, key, value)
        return _forward({"q": query, "k": key, "v": value, "lse": lse, **options})[0]

    if min(query.dim(), key.dim(), value.dim()) < 2:
        raise ValueError("query, key and value must each have at least two dimensions")
    query, key, value = map(_autocast, (query, key, value))
    if hasattr(attn_mask, "variant"):
        if is_causal:
            raise ValueError("give a causal attn_mask or is_causal=True, not both")
        options["mask"], attn_mask = _causal_mask(attn_mask, query, key)
    if dropout_p and dropout_p != 1:
        options.update(dropout=dropout_p, seed=draw_seed(query))
    if not query.is_nested:
        o = _dense(query, key, value, attn_mask, enable_gqa, options)
    elif attn_mask is None:
        o = _nested(query, key, value, enable_gqa, options)
    else:
        raise ValueError("nested tensors take no attn_mask")
    return o * 0 if dropout_p == 1 else o


def _is_ready(q: Tensor, k: Tensor, v: Tensor, enable_gqa: bool) -> bool:
    """Whether the op takes the tensors as they are, as it does in most models."""
    if q.is_nested or not q.dim() == k.dim() == v.dim() == 4 or torch._C._is_any_autocast_enabled():
        return False
    (batch, heads, _, _), (batch_k, heads_k, _, _), (batch_v, heads_v, _, _) = q.shape, k.shape, v.shape
    return bool(
        batch == batch_k == batch_v
        and heads_k == heads_v
        and (enable_gqa or heads == heads_k)
        and q.numel() > 0
        and v.numel() > 0
        and q.stride()[3] == k.stride()[3] == v.stride()[3] == 1
    )


def _dense(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, enable_gqa: bool, options: dict[str, Any]
) -> Tensor:
    rank = max(q.dim(), k.dim(), v.dim())
    q, k, v = (_with_heads(dense_rows(each)) for each in (q, k, v))
    batch = torch.broadcast_shapes(q.shape[:-3], k.shape[:-3], v.shape[:-3])
    heads_q, heads_k = _head_counts(q, k, v, enable_gqa)
    shape = (*batch, heads_q, q.shape[-2], v.shape[-1])[-rank:]
    if 0 in shape or k.shape[-2] == 0:
        return q.new_zeros(shape) + sum(each[..., :0].sum() for each in (q, k, v))
    if q.shape[-1] == 0:  # every product is 0
        q, k = (torch.nn.functional.pad(each, (0, 8)) for each in (q, k))
    q = _fold(q, batch, heads_q)
    k, v = (_fold(_repeated(each, heads_k), batch, heads_k) for each in (k, v))
    biases = {} if mask is None else {"bias": _fold(_with_heads(_bias(mask, q.dtype)), batch)}
    lse = may_differentiate(q, k, v, *biases.values())
    o = _forward({"q": q, "k": k, "v": v, "lse": lse, **biases, **options})[0]
    return o if rank == 4 else o.reshape(shape)


def _nested(q: Tensor, k: Tensor, v: Tensor, enable_gqa: bool, options: dict[str, Any]) -> Tensor:
    if not (k.is_nested and v.is_nested):
        raise ValueError("query is nested, so key and value must be too")
    if q.layout != torch.jagged or q.dim() != 4 or any(each.lengths() is not None for each in (q, k, v)):
        samples = []
        for index, sample in enumerate(zip(q.unbind(), k.unbind(), v.unbind(), strict=True)):
            own = {"offset": options["seed"].new_full((), index << 40)} if "seed" in options else {}
            samples.append(_dense(*sample, None, enable_gqa, options | own))
        return torch.nested.as_nested_tensor(samples, layout=q.layout)
    groups = {"seqstart_q": q.offsets().int(), "seqstart_k": k.offsets().int()}
    queries, keys, values = (each.transpose(1, 2).values().transpose(0, 1)[None] for each in (q, k, v))
    o = _dense(queries, keys, values, None, enable_gqa, options | groups)
    return torch.nested.nested_tensor_from_jagged(o[0].transpose(0, 1), q.offsets()).transpose(1, 2)


def _causal_mask(bias: Any, query: Tensor, key: Tensor) -> tuple[str, Tensor | None]:
    """An object of `torch.nn.attention.bias`, which is a tensor without values, as (mask, attn_mask)."""
    if bias.variant.name == "UPPER_LEFT" or bias.seq_len_q == bias.seq_len_kv:
        return "t", None
    if (bias.seq_len_q, bias.seq_len_kv) == (query.shape[-2], key.shape[-2]):
        return "b", None
    seen = query.new_ones((bias.seq_len_q, bias.seq_len_kv), dtype=torch.bool)
    return "0", seen.tril(bias.seq_len_kv - bias.seq_len_q)


def _autocast(tensor: Tensor) -> Tensor:
    kind = tensor.device.type
    casting = kind != "meta" and torch.is_autocast_enabled(kind) and tensor.dtype != torch.float64
    return tensor.to(torch.get_autocast_dtype(kind)) if casting else tensor


def _with_heads(tensor: Tensor) -> Tensor:
    return tensor if tensor.dim() >= 3 else tensor[(None,) * (3 - tensor.dim())]


def _head_counts(q: Tensor, k: Tensor, v: Tensor, enable_gqa: bool) -> tuple[int, int]:
    """Of the result, and of keys and values once they have equally many."""
    heads_q, heads_k, heads_v = q.shape[-3], k.shape[-3], v.shape[-3]
    counts = f"query, key and value have {heads_q}, {heads_k} and {heads_v} heads"
    if enable_gqa and heads_q > 0:
        if not heads_k * heads_v or heads_q % heads_k or heads_q % heads_v:
            raise ValueError(f"{counts}: the first must be a multiple of the others")
        return heads_q, heads_k if heads_k == heads_v else math.lcm(heads_k, heads_v)
    shared = heads_v if heads_k == 1 else heads_k
    heads = shared if heads_q == 1 else heads_q
    if shared not in (1, heads) or heads_v not in (1, shared):
        raise ValueError(f"{counts}: that needs enable_gqa=True")
    return heads, shared


def _repeated(tensor: Tensor, heads: int) -> Tensor:
    own = tensor.shape[-3]
    return tensor if own in (1, heads) else tensor.repeat_interleave(heads // own, dim=-3)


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
    return mask.float()  # rounding it to 16 bits could lose the differences between large values
