"""Turns a model's mask function into windows and lengths, which the fast pipelines take, where it can."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only
from transformers import masking_utils as masks

UNBOUNDED = -1

# transformers builds its masks from closures, each with one variable. Their code tells them apart.
_ALL_OF = masks.and_masks().__code__
_WINDOW = masks.sliding_window_overlay(1).__code__
_TWO_SIDED_WINDOW = masks.sliding_window_bidirectional_overlay(1).__code__
_PACKED = masks.packed_sequence_mask_function(None).__code__


@dataclass
class Pattern:
    """Which keys each query sees. The last query and the last key have the same position."""

    left: int = UNBOUNDED
    right: int = UNBOUNDED
    mask: str = "0"  # those two as the op takes them. A compiled layer could not make the text itself
    seqstart: Tensor | None = None  # of packed sequences, over the flattened batch
    longest: int = 0  # of those
    real_keys: Tensor | None = None  # bool [batch, keys], where some are padding
    starts: Tensor | None = None  # of each row's real keys, if padding comes before some
    ends: Tensor | None = None  # the same, if padding comes after some
    has_gaps: bool = False  # whether padding comes between real keys

    @property
    def is_plain_causal(self) -> bool:
        return (self.left, self.right) == (UNBOUNDED, 0) and self.seqstart is None and self.real_keys is None


class PatternMask(Tensor):  # type: ignore[misc]
    """The boolean mask that `sdpa` would get. Its elements are made only if a model computes with them."""

    __torch_function__ = torch._C._disabled_torch_function_impl

    pattern: Pattern
    dense: Callable[[], Tensor]

    @classmethod
    def __torch_dispatch__(cls, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        args, kwargs = tree_map_only(cls, lambda mask: mask.dense(), (args, kwargs or {}))
        return function(*args, **kwargs)


def make_mask(batch_size: int, q_length: int, kv_length: int, **request: Any) -> Tensor | None:
    dense = partial(masks.sdpa_mask, batch_size, q_length, kv_length, **request)
    if torch.compiler.is_compiling() or (pattern := _pattern(q_length, kv_length, request)) is None:
        return dense()
    if pattern.is_plain_causal and q_length in (1, kv_length):
        return None  # as for `sdpa`
    shape, device = (batch_size, 1, q_length, kv_length), request.get("device", "cpu")
    mask = Tensor._make_wrapper_subclass(PatternMask, shape, dtype=torch.bool, device=device)
    mask.pattern = pattern
    mask.dense = cache(partial(dense, allow_is_causal_skip=False, allow_is_bidirectional_skip=False))
    return mask


def _pattern(queries: int, keys: int, request: dict[str, Any]) -> Pattern | None:
    first_query, first_key = request.get("q_offset", 0), request.get("kv_offset", 0)
    # A static cache keeps its length in a tensor, and the model that reads it is compiled or captured.
    if (
        isinstance(first_query, Tensor)
        or masks.is_tracing(request.get("attention_mask"))
        or not queries * keys
    ):
        return None
    pattern, packed = Pattern(), None
    for part in _parts(request.get("mask_function", masks.causal_mask_function)):
        code = getattr(part, "__code__", None)
        if part is masks.causal_mask_function:
            pattern.right = 0
        elif code is _WINDOW and pattern.left == UNBOUNDED and _variable(part) > 0:
            pattern.left = _variable(part) - 1
        elif code is _TWO_SIDED_WINDOW and pattern.left == pattern.right == UNBOUNDED:
            pattern.left = pattern.right = _variable(part)
        elif code is _PACKED and packed is None:
            packed = _variable(part)
        elif part is not masks.bidirectional_mask_function:
            return None
    if not pattern.left == pattern.right == UNBOUNDED:
        if first_query + queries != first_key + keys:
            return None
        pattern.mask = f"b:{pattern.left},{pattern.right}"
    padding = masks.prepare_padding_mask(request.get("attention_mask"), keys, first_key)
    if packed is not None:
        return _with_packing(pattern, packed) if padding is None and queries == keys else None
    # A model that forbids leaving out its mask wants a plain tensor.
    if not (request.get("allow_is_causal_skip", True) or request.get("allow_is_bidirectional_skip")):
        return None
    return pattern if padding is None else _with_padding(pattern, padding[:, first_key : first_key + keys])


def _parts(function: Any) -> Iterator[Any]:
    if getattr(function, "__code__", None) is not _ALL_OF:
        yield function
        return
    for part in _variable(function):
        yield from _parts(part)


def _variable(closure: Any) -> Any:
    (cell,) = closure.__closure__
    return cell.cell_contents


def _with_packing(pattern: Pattern, sequence_numbers: Tensor) -> Pattern:
    is_first = sequence_numbers.diff(prepend=sequence_numbers[:, :1] - 1) != 0
    pattern.seqstart = torch.cat([is_first.flatten(), is_first.new_ones(1)]).nonzero()[:, 0].int()
    pattern.longest = int(pattern.seqstart.diff().max())
    return pattern


def _with_padding(pattern: Pattern, real: Tensor) -> Pattern:
    if real.all():
        return pattern
    flags, keys = real.to(torch.uint8), real.shape[1]
    counts, starts = flags.sum(1), flags.argmax(1)
    ends = torch.where(counts > 0, keys - flags.flip(1).argmax(1), 0)
    before, after, gaps = torch.stack([starts > 0, ends < keys, ends - starts != counts]).any(1).tolist()
    pattern.real_keys, pattern.has_gaps = real, gaps
    pattern.starts, pattern.ends = starts.int() if before else None, ends.int() if after else None
    return pattern
