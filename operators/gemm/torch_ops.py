"""gemm as a PyTorch custom op. Its gradients are two more calls of it."""

from typing import Any

from torch import Tensor

from kernelmill.torch.custom_ops import define, dense_rows, differentiate

__all__ = ["gemm"]

gemm = define("gemm", "(Tensor a, Tensor b) -> (Tensor c)", repeatable=True)


def _gradients(call: Any, dc: Tensor) -> dict[str, Tensor]:
    a, b, dc, found = call.a, call.b, dense_rows(dc), {}
    if a.element_size() == 1:
        raise ValueError("gemm has no gradient for 8-bit inputs, which would need a scale: detach them")
    if "a" in call.wanted:
        found["a"] = gemm(dc, b.mT).sum_to_size(a.shape)
    if "b" in call.wanted:
        if b.dim() == 2:  # one product then sums over the batch too
            a, dc = a.flatten(0, -2), dc.flatten(0, -2)
        found["b"] = gemm(a.mT, dc).sum_to_size(b.shape)
    return found


differentiate(gemm, _gradients)
