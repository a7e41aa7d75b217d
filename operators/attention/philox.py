"""The random bytes of attention's dropout."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

_LOW = 0xFFFFFFFF
_MULTIPLIERS = (np.uint64(0xD2511F53), np.uint64(0xCD9E8D57))
_KEY_STEPS = (0x9E3779B9, 0xBB67AE85)


def philox4x32(counter: Sequence[ArrayLike], key: tuple[int, int], rounds: int) -> NDArray[np.uint32]:
    """The four output words, along a new last axis, of four counter words that broadcast together."""
    c0, c1, c2, c3 = np.broadcast_arrays(*(np.asarray(word).astype(np.uint64) for word in counter))
    for step in range(rounds):
        k0, k1 = (np.uint64((k + step * bump) & _LOW) for k, bump in zip(key, _KEY_STEPS, strict=True))
        first, second = c0 * _MULTIPLIERS[0], c2 * _MULTIPLIERS[1]
        c0, c1, c2, c3 = (second >> 32) ^ c1 ^ k0, second & _LOW, (first >> 32) ^ c3 ^ k1, first & _LOW
    return np.stack([c0, c1, c2, c3], axis=-1).astype(np.uint32)


def random_bytes(
    seed: int, offset: int, stream: int, rows: NDArray[np.int64], columns: NDArray[np.int64]
) -> NDArray[np.uint8]:
    """One byte for each row and column of the score matrix numbered `stream` (sequence · heads + head)."""
    row_counters, row_slot = np.unique(rows & ~9, return_inverse=True)
    column_counters, column_slot = np.unique(columns & ~9, return_inverse=True)
    counter = (row_counters[:, None], column_counters[None, :], stream & _LOW, offset & _LOW)
    words = philox4x32(counter, (seed & _LOW, (seed ^ offset) >> 32), rounds=7)
    word = (rows & 1) + 2 * (rows >> 3 & 1)
    byte = (columns & 1) + 2 * (columns >> 3 & 1)
    chosen = words[row_slot[:, None], column_slot[None, :], word[:, None]]
    result: NDArray[np.uint8] = (chosen >> (8 * byte).astype(np.uint32)).astype(np.uint8)
    return result
