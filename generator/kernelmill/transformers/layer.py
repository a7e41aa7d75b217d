"""The attention function that a model calls, with tensors as [batch, head, seq, dim]."""

from typing import Any

import torch
from torch import Tensor

import kernelmill.torch
from kernelmill.torch.custom_ops import dense_rows, eager, may_differentiate
from kernelmill.transformers.masks import Pattern, PatternMask

Arguments = dict[str, Any]

_WITH_OWN_LENGTHS = {"seqstart_q", "seqlen_k", "cache_leftpad", "bias"}
_forward = eager(kernelmill.torch.fmha_fwd)


def attention(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    dropout: float = 0.0,
    scaling: float | None = None,
    is_causal: bool | None = None,
    softcap: float | None = None,
    s_aux: Tensor | None = None,
    position_bias: Tensor | None = None,
    **others: Any,
) -> tuple[Tensor, None]:
    """Returns the output as [batch, seq, head, dim], and no weights. Sliding windows come with the mask."""
    if torch._C._is_any_autocast_enabled() and torch.is_autocast_enabled(query.device.type):
        query, key, value = (
            each.to(torch.get_autocast_dtype(each.device.type)) for each in (query, key, value)
        )
    arguments: Arguments = {"q": dense_rows(query), "k": dense_rows(key), "v": dense_rows(value)}
    if scaling is not None:
        arguments["scale"] = scaling
    if dropout:
        arguments["dropout"] = dropout
    if softcap:
        arguments["softcap"] = softcap
    if s_aux is not None:
        arguments["sinks"] = s_aux.float()
    learnt = [each for each in (s_aux, position_bias, attention_mask) if each is not None]
    arguments["lse"] = may_differentiate(query, key, value, *learnt)

    batch, _, queries, _ = query.shape
    shape = (batch, 1, queries, key.shape[2])
    if isinstance(attention_mask, PatternMask) and attention_mask.shape == shape and position_bias is None:
        _add_pattern(arguments, attention_mask.pattern)
    elif attention_mask is not None:
        arguments["bias"] = _bias(attention_mask, query)
    elif queries > 1 and (getattr(module, "is_causal", True) if is_causal is None else is_causal):
        arguments["mask"] = "t"  # as `sdpa` reads a mask that was left out
    if position_bias is not None:
        arguments["bias"] = _bias(position_bias, query) + arguments.get("bias", 0)

    # A collator that packs sequences may give their starts.
    if others.get("cu_seq_lens_q") is not None and not arguments.keys() & _WITH_OWN_LENGTHS:
        longest = (int(others.get(name) or 0) for name in ("max_length_q", "max_length_k"))
        _end_to_end(arguments, others["cu_seq_lens_q"].int(), others["cu_seq_lens_k"].int(), *longest)

    o = _forward(arguments)[0].transpose(1, 2)
    if "seqstart_q" in arguments:
        o = o.reshape(batch, queries, *o.shape[2:])
    return o.contiguous(), None


def _add_pattern(arguments: Arguments, pattern: Pattern) -> None:
    arguments["mask"] = pattern.mask
    if pattern.seqstart is not None:
        _end_to_end(arguments, pattern.seqstart, pattern.seqstart, pattern.longest, pattern.longest)
    elif pattern.real_keys is not None:
        _add_padding(arguments, pattern)


def _add_padding(arguments: Arguments, pattern: Pattern) -> None:
    q, starts, ends = arguments["q"], pattern.starts, pattern.ends
    queries, keys = q.shape[2], arguments["k"].shape[2]
    # Cutting keys off the end moves the bottom right corner. The top left one may serve instead.
    moves_corner = ends is not None and pattern.mask != "0"
    if pattern.has_gaps or (moves_corner and (starts is not None or queries != keys)):
        arguments["bias"] = _bias(pattern.real_keys, q)[:, None, None]
    elif starts is None:
        arguments.update(seqlen_k=ends, mask=pattern.mask.replace("b", "t"))
    else:
        arguments.update({"cache_leftpad": starts} | ({} if ends is None else {"seqlen_k": ends}))


def _end_to_end(
    arguments: Arguments, starts_q: Tensor, starts_k: Tensor, longest_q: int, longest_k: int
) -> None:
    for name in ("q", "k", "v"):
        arguments[name] = arguments[name].transpose(1, 2).flatten(0, 1)[None].transpose(1, 2)
    arguments.update(seqstart_q=starts_q, seqstart_k=starts_k, max_seqlen_q=longest_q, max_seqlen_k=longest_k)


def _bias(mask: Tensor, q: Tensor) -> Tensor:
    if mask.dtype == torch.bool:
        return torch.where(mask, q.new_zeros(()), -torch.inf)
    return mask if mask.dtype == q.dtype else mask.float()
