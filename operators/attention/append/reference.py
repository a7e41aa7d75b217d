"""Rotary embedding, and the places of new rows in a cache, in float64."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def rotated(x: Floats, cos: Floats, sin: Floats, interleaved: bool) -> Floats:
    """Takes each pair as a complex number. `x` is [head, row, dim], and the tables are [row, pair]."""
    pairs = cos.shape[1]
    real = slice(0, 2 * pairs, 2) if interleaved else slice(0, pairs)
    imaginary = slice(1, 2 * pairs, 2) if interleaved else slice(pairs, 2 * pairs)
    turned, result = (x[..., real] + 1j * x[..., imaginary]) * (cos + 1j * sin), x.copy()
    result[..., real], result[..., imaginary] = turned.real, turned.imag
    return result


def cache_places(
    positions: NDArray[Any], entry: int, pages: NDArray[Any] | None, page_size: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The entry and the row of the cache that hold each of one sequence's positions."""
    if pages is None:
        return np.full_like(positions, entry), positions
    return pages[positions // page_size], positions % page_size
