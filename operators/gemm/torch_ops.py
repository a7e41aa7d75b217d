"""gemm as a PyTorch custom op. Its gradients are two more calls of it."""

from typing import Any

from torch import Tensor

from kernelmill.torch.custom_ops import define, dense_rows, differentiate

__all__ = ["gemm"]

gemm = define(
    "gemm",
    "(Tensor a, Tensor b, Tensor? scale_a=None, Tensor? scale_b=None, Tensor? bias=None,"
    " ScalarType? out_dtype=None) -> (Tensor c)",
    repeatable=True,
)


def _gradients(call: Any, dc: Tensor) -> dict[str, Tensor]:
    a, b, dc, found = call.a, call.b, dense_rows(dc), {}
    if "bias" in call.wanted:
        found["bias"] = dc.float().sum_to_size(call.bias.shape)
    if a.element_size() == 1 or call.scale_a is not None or call.scale_b is not None:
        return found  # a quantised product has no gradient for its factors
    if "a" in call.wanted:
        found["a"] = gemm(dc, b.mT).sum_to_size(a.shape)
    if "b" in call.wanted:
        if b.dim() == 2:  # one product then sums over the batch too
            a, dc = a.flatten(0, -2), dc.flatten(0, -2)
        found["b"] = gemm(a.mT, dc).sum_to_size(b.shape)
    return found


differentiate(gemm, _gradients)
