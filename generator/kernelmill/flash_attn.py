"""FlashAttention-2's functions, with its signatures. Tensors lie as [batch, seq, head, dim].

In the `varlen` functions, sequences lie end to end as [token, head, dim], from the tokens in `cu_seqlens`.
"""

from collections.abc import Sequence
from operator import index
from typing import Any

import torch
from torch import Tensor

import kernelmill.torch
from kernelmill.torch.custom_ops import dense_rows, eager, may_differentiate

__all__ = [
    "flash_attn_func",
    "flash_attn_kvpacked_func",
    "flash_attn_qkvpacked_func",
    "flash_attn_varlen_func",
    "flash_attn_varlen_kvpacked_func",
    "flash_attn_varlen_qkvpacked_func",
    "flash_attn_with_kvcache",
    "pad_input",
    "unpad_input",
]

Result = Any  # the output, or with `return_attn_probs` (the output, lse, None)

_VECTOR = 8  # head dims that are multiples of this take the fast instances
_forward = eager(kernelmill.torch.fmha_fwd)
_append = eager(kernelmill.torch.fmha_fwd_appendkv)


def flash_attn_func(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    dropout_p: float = 0.0,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: Sequence[int] = (-1, -1),
    softcap: float = 0.0,
    alibi_slopes: Tensor | None = None,
    deterministic: bool = False,
    return_attn_probs: bool = False,
) -> Result:
    """Masks start from the bottom right corner. k and v may have fewer heads than q."""
    options = _options(softmax_scale, causal, window_size, softcap, alibi_slopes, dropout_p, deterministic)
    return _batched((q, k, v), options, return_attn_probs)


def flash_attn_kvpacked_func(
    q: Tensor,
    kv: Tensor,
    dropout_p: float = 0.0,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: Sequence[int] = (-1, -1),
    softcap: float = 0.0,
    alibi_slopes: Tensor | None = None,
    deterministic: bool = False,
    return_attn_probs: bool = False,
) -> Result:
    """`kv` is [batch, seq, 2, head, dim]."""
    options = _options(softmax_scale, causal, window_size, softcap, alibi_slopes, dropout_p, deterministic)
    return _batched((q, *kv.unbind(2)), options, return_attn_probs)


def flash_attn_qkvpacked_func(
    qkv: Tensor,
    dropout_p: float = 0.0,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: Sequence[int] = (-1, -1),
    softcap: float = 0.0,
    alibi_slopes: Tensor | None = None,
    deterministic: bool = False,
    return_attn_probs: bool = False,
) -> Result:
    """`qkv` is [batch, seq, 3, head, dim]."""
    options = _options(softmax_scale, causal, window_size, softcap, alibi_slopes, dropout_p, deterministic)
    return _batched(qkv.unbind(2), options, return_attn_probs)


def flash_attn_varlen_func(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    max_seqlen_q: int,
    max_seqlen_k: int,
    dropout_p: float = 0.0,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: Sequence[int] = (-1, -1),
    softcap: float = 0.0,
    alibi_slopes: Tensor | None = None,
    deterministic: bool = False,
    return_attn_probs: bool = False,
    block_table: Tensor | None = None,
) -> Result:
    """With `block_table`, k and v are [page, seq, head, dim], and there is no gradient."""
    options = _options(softmax_scale, causal, window_size, softcap, alibi_slopes, dropout_p, deterministic)
    if block_table is None:
        options |= _groups(cu_seqlens_q, cu_seqlens_k, max_seqlen_q, max_seqlen_k)
    else:
        options.update(block_table=block_table, seqstart_q=cu_seqlens_q, seqlen_k=cu_seqlens_k.diff())
        options["max_seqlen_q"] = _length(max_seqlen_q)
    return _end_to_end((q, k, v), options, return_attn_probs)


def flash_attn_varlen_kvpacked_func(
    q: Tensor,
    kv: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    max_seqlen_q: int,
    max_seqlen_k: int,
    dropout_p: float = 0.0,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: Sequence[int] = (-1, -1),
    softcap: float = 0.0,
    alibi_slopes: Tensor | None = None,
    deterministic: bool = False,
    return_attn_probs: bool = False,
) -> Result:
    """`kv` is [token, 2, head, dim]."""
    options = _options(softmax_scale, causal, window_size, softcap, alibi_slopes, dropout_p, deterministic)
    options |= _groups(cu_seqlens_q, cu_seqlens_k, max_seqlen_q, max_seqlen_k)
    return _end_to_end((q, *kv.unbind(1)), options, return_attn_probs)


def flash_attn_varlen_qkvpacked_func(
    qkv: Tensor,
    cu_seqlens: Tensor,
    max_seqlen: int,
    dropout_p: float = 0.0,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: Sequence[int] = (-1, -1),
    softcap: float = 0.0,
    alibi_slopes: Tensor | None = None,
    deterministic: bool = False,
    return_attn_probs: bool = False,
) -> Result:
    """`qkv` is [token, 3, head, dim]."""
    options = _options(softmax_scale, causal, window_size, softcap, alibi_slopes, dropout_p, deterministic)
    options |= _groups(cu_seqlens, cu_seqlens, max_seqlen, max_seqlen)
    return _end_to_end(qkv.unbind(1), options, return_attn_probs)


def flash_attn_with_kvcache(
    q: Tensor,
    k_cache: Tensor,
    v_cache: Tensor,
    k: Tensor | None = None,
    v: Tensor | None = None,
    rotary_cos: Tensor | None = None,
    rotary_sin: Tensor | None = None,
    cache_seqlens: int | Tensor | None = None,
    cache_batch_idx: Tensor | None = None,
    cache_leftpad: Tensor | None = None,
    block_table: Tensor | None = None,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: Sequence[int] = (-1, -1),
    softcap: float = 0.0,
    rotary_interleaved: bool = True,
    alibi_slopes: Tensor | None = None,
    num_splits: int = 0,
    return_softmax_lse: bool = False,
) -> Result:
    """Writes k and v into the caches at `cache_seqlens`, rotates q and k, and attends. It has no gradient."""
    if cache_batch_idx is not None and block_table is not None:
        raise ValueError("give block_table or cache_batch_idx, not both")
    options = _options(softmax_scale, causal, window_size, softcap, alibi_slopes)
    batch = q.shape[0]
    q, k_cache, v_cache = dense_rows(q).transpose(1, 2), k_cache.transpose(1, 2), v_cache.transpose(1, 2)
    if cache_seqlens is not None and not isinstance(cache_seqlens, Tensor):
        cache_seqlens = torch.full((batch,), cache_seqlens, dtype=torch.int32, device=q.device)
    if k is not None or v is not None:
        if k is None or v is None or cache_seqlens is None:
            raise ValueError("appending needs k, v and cache_seqlens")
        arguments: dict[str, Any] = {"k_cache": k_cache, "v_cache": v_cache, "cache_seqlens": cache_seqlens}
        arguments.update(k=k.transpose(1, 2), v=v.transpose(1, 2))
        arguments |= _given(cache_batch_idx=cache_batch_idx, block_table=block_table)
        if rotary := _given(rotary_cos=rotary_cos, rotary_sin=rotary_sin):
            arguments.update(rotary, q=q, rotary_interleaved=rotary_interleaved, causal="mask" in options)
        rotated, cache_seqlens = _append(arguments)
        q = rotated if rotary else q
    elif rotary_cos is not None:
        raise ValueError("rotary embedding needs k and v to append")

    if cache_batch_idx is not None:
        block_table = cache_batch_idx[:, None]  # each sequence's entry is its only page
    elif block_table is None and k_cache.shape[0] > batch:
        k_cache, v_cache = k_cache[:batch], v_cache[:batch]
    options |= _given(seqlen_k=cache_seqlens, block_table=block_table, cache_leftpad=cache_leftpad)
    o, lse = _forward(
        {"q": q, "k": k_cache, "v": v_cache, "lse": return_softmax_lse, "num_splits": num_splits, **options}
    )
    return (o.transpose(1, 2), lse) if return_softmax_lse else o.transpose(1, 2)


def unpad_input(
    hidden_states: Tensor, attention_mask: Tensor, unused_mask: Tensor | None = None
) -> tuple[Tensor, Tensor, Tensor, int, Tensor]:
    """Keeps the tokens of [batch, seq, ...] that either mask marks.

    Returns them, their places in the flattened batch, `cu_seqlens`, the longest length, and each sequence's
    count in `attention_mask` alone.
    """
    used = attention_mask != 0
    kept = used if unused_mask is None else used | (unused_mask != 0)
    places, lengths = kept.flatten().nonzero()[:, 0], kept.sum(1)
    starts = torch.cat([lengths.new_zeros(1), lengths.cumsum(0)]).int()
    return (
        hidden_states.flatten(0, 1).index_select(0, places),
        places,
        starts,
        int(lengths.max()),
        used.sum(1).int(),
    )


def pad_input(hidden_states: Tensor, indices: Tensor, batch: int, seqlen: int) -> Tensor:
    """Undoes `unpad_input`, with zeros for the tokens that it left out."""
    padded = hidden_states.new_zeros(batch * seqlen, *hidden_states.shape[1:])
    return padded.index_put((indices,), hidden_states).unflatten(0, (batch, seqlen))


def _options(
    scale: float | None,
    causal: bool,
    window: Sequence[int],
    softcap: float,
    slopes: Tensor | None,
    dropout: float = 0.0,
    deterministic: bool = False,
) -> dict[str, Any]:
    """The op's arguments, without those that are off."""
    options: dict[str, Any] = {} if scale is None else {"scale": scale}
    if slopes is not None:
        options["alibi_slopes"] = slopes
    # Unlike `int`, `index` makes torch.compile take the window as a constant, which its text must be.
    left, right = index(window[0]), 0 if causal else index(window[1])
    if left >= 0 or right >= 0:
        options["mask"] = f"b:{max(left, -1)},{max(right, -1)}"
    if softcap > 0:
        options["softcap"] = softcap
    if dropout:
        options["dropout"] = dropout
    if deterministic:
        options["deterministic"] = True
    return options


def _given(**arguments: Any) -> dict[str, Any]:
    return {name: value for name, value in arguments.items() if value is not None}


def _groups(starts_q: Tensor, starts_k: Tensor, longest_q: int, longest_k: int) -> dict[str, Any]:
    lengths = {"max_seqlen_q": _length(longest_q), "max_seqlen_k": _length(longest_k)}
    return {"seqstart_q": starts_q, "seqstart_k": starts_k, **lengths}


def _length(value: Any) -> Any:
    """Callers give tensors and NumPy integers too. A symbolic length must stay one."""
    return value if isinstance(value, (int, torch.SymInt)) else int(value)


def _batched(tensors: Sequence[Tensor], options: dict[str, Any], with_lse: bool) -> Result:
    q, k, v = tensors
    o, lse = _attend(q.transpose(1, 2), k.transpose(1, 2), v.transpose(1, 2), options, with_lse)
    return (o.transpose(1, 2), lse, None) if with_lse else o.transpose(1, 2)


def _end_to_end(tensors: Sequence[Tensor], options: dict[str, Any], with_lse: bool) -> Result:
    q, k, v = ((each[None] if each.dim() == 3 else each).transpose(1, 2) for each in tensors)
    o, lse = _attend(q, k, v, options, with_lse)
    o = o.transpose(1, 2).squeeze(0)
    return (o, lse.squeeze(0), None) if with_lse else o


def _attend(
    q: Tensor, k: Tensor, v: Tensor, options: dict[str, Any], with_lse: bool
) -> tuple[Tensor, Tensor]:
    hdim, hdim_v = q.shape[-1], v.shape[-1]
    if (hdim % _VECTOR or hdim_v % _VECTOR) and hdim == k.shape[-1] and "block_table" not in options:
        q, k, v = (torch.nn.functional.pad(each, (0, -each.shape[-1] % _VECTOR)) for each in (q, k, v))
        o, lse = _attend(q, k, v, {"scale": hdim**-0.5, **options}, with_lse)
        return o[..., :hdim_v], lse
    options.update(
        q=dense_rows(q), k=dense_rows(k), v=dense_rows(v), lse=with_lse or may_differentiate(q, k, v)
    )
    o, lse = _forward(options)
    return o, lse
