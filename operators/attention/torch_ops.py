"""Attention's names in `kernelmill.torch`."""

from .pytorch.ops import fmha_bwd, fmha_fwd, fmha_fwd_appendkv
from .pytorch.sdpa import scaled_dot_product_attention

__all__ = ["fmha_bwd", "fmha_fwd", "fmha_fwd_appendkv", "scaled_dot_product_attention"]
