"""Compares an output on the device with its checks, copying only the elements that they name."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelmill.library.device import DeviceArray
from kernelmill.profile.checks import Check, Deviation, compare, worst

_GAP_BYTES = 64 * 1024  # copying this much costs about what starting another copy does


class Readback:
    def __init__(self, output: DeviceArray, checks: list[Check]) -> None:
        self._checks, size = checks, output.dtype.itemsize
        # Pages that no check names are never touched, so they cost no memory.
        self._bytes = np.empty(output.span, np.uint8)
        strides = tuple(step * size for step in output.strides)
        self._host: NDArray[Any] = np.ndarray(output.shape, output.dtype, self._bytes.data, 0, strides)
        offsets = np.sort(np.concatenate([_offsets(output.shape, strides, c.index) for c in checks]))
        pieces = np.split(offsets, np.flatnonzero(np.diff(offsets) > _GAP_BYTES) + 1)
        self._copies = [(int(piece[0]), int(piece[-1] - piece[0]) + size) for piece in pieces if len(piece)]

    def deviation(self, output: DeviceArray) -> Deviation:
        host = self._bytes.ctypes.data
        for start, size in self._copies:
            output.memory.read(host + start, output.pointer + start, size)
        return worst(compare(check, self._host[check.index]) for check in self._checks)


def _offsets(shape: tuple[int, ...], strides: tuple[int, ...], index: tuple[Any, ...]) -> NDArray[np.int64]:
    positions = zip(np.indices(shape, sparse=True), strides, strict=True)
    return np.ravel(sum(np.broadcast_to(position * step, shape)[index] for position, step in positions))
