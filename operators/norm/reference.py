"""add_rmsnorm2d_rdquant in plain float64 NumPy."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


class Result(NamedTuple):
    """`qy` is not yet rounded."""

    qy: Floats
    yscale: Floats
    x: Floats


def add_rmsnorm2d_rdquant(a: Floats, b: Floats, gamma: Floats, eps: float, qmax: float) -> Result:
    x = a + b
    rms = np.sqrt(np.mean(np.square(x), axis=1, keepdims=True) + eps)
    y = np.divide(x, rms, out=np.zeros_like(x), where=rms != 0) * gamma
    yscale = np.abs(y).max(axis=1, keepdims=True) / qmax
    return Result(np.divide(y, yscale, out=np.zeros_like(y), where=yscale != 0), yscale[:, 0], x)
