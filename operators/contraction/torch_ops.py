"""contraction as a PyTorch custom op. Each gradient is a contraction too, so none stores an intermediate."""

import math
from typing import Any

from torch import Tensor

from kernelmill.torch.custom_ops import define, dense_rows, differentiate

from .operator import TENSORS, group_lengths

__all__ = ["contraction"]

contraction = define(
    "contraction",
    "(Tensor a, Tensor b0, Tensor b1, int[] dims=[1, 1, 1, 1, 1]) -> (Tensor c)",
    repeatable=True,
)


def _gradients(call: Any, dc: Tensor) -> dict[str, Tensor]:
    inputs = {"a": call.a, "b0": call.b0, "b1": call.b1}
    lengths = group_lengths({name: tuple(tensor.shape) for name, tensor in inputs.items()}, call.dims)
    a, b0, b1, dc = (
        tensor.reshape([math.prod(lengths[group]) for group in TENSORS[name]])
        for name, tensor in {**inputs, "c": dc}.items()
    )
    formulas = {
        "a": lambda: _chain(dc, b1.mT, b0.mT),
        "b0": lambda: _chain(b1.mT, dc, a.mT),
        "b1": lambda: _chain(b0, a, dc.mT).mT,
    }
    return {name: formulas[name]().reshape(inputs[name].shape) for name in call.wanted}


def _chain(*matrices: Tensor) -> Tensor:
    return contraction(*map(dense_rows, matrices))


differentiate(contraction, _gradients)
