"""add_rmsnorm2d_rdquant as a PyTorch custom op. Rounding has no gradient, so `qy` has none."""

from typing import Any

import torch
from torch import Tensor

from kernelmill.torch.custom_ops import define, differentiate

__all__ = ["add_rmsnorm2d_rdquant"]

add_rmsnorm2d_rdquant = define(
    "add_rmsnorm2d_rdquant",
    '(Tensor a, Tensor b, Tensor gamma, float eps=1e-05, str quant="int8", bool save_x=False)'
    " -> (Tensor qy, Tensor yscale, Tensor x)",
    repeatable=True,
)


def _gradients(call: Any, _: Tensor, d_yscale: Tensor, dx_saved: Tensor) -> dict[str, Tensor]:
    """A row's scale is proportional to its largest |x · gamma|, and inversely to its root mean square."""
    x, gamma = call.a.float() + call.b.float(), call.gamma.float().expand_as(call.a)
    d_log_scale = (d_yscale * call.results[0]).float()[:, None]
    peak = (x * gamma).abs().argmax(dim=1, keepdim=True)

    def at_peak(factor: Tensor) -> Tensor:
        return torch.zeros_like(x).scatter(1, peak, _ratio(d_log_scale, factor.gather(1, peak)))

    squares = x.square().sum(dim=1, keepdim=True) + call.eps * x.shape[1]
    dx = at_peak(x) - _ratio(d_log_scale, squares) * x
    if call.save_x:
        dx = dx + dx_saved
    return {"a": dx.to(call.a.dtype), "b": dx.to(call.b.dtype), "gamma": at_peak(gamma).sum(0).to(call.gamma)}


def _ratio(numerator: Tensor, denominator: Tensor) -> Tensor:
    return torch.where(denominator == 0, 0, numerator / denominator)


differentiate(add_rmsnorm2d_rdquant, _gradients, keep=["yscale"], constant=["qy"])
