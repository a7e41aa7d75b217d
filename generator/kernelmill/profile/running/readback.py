"""Compares an output on the device with its checks, copying only the elements that they name."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelmill.library.device import DeviceArray
from kernelmill.profile.checks import Check, Deviation, compare, worst

_GAP_BYTES = 64 * 1024  # copying this much costs about what starting another copy does


class Readback:
    def __init__(self, like: NDArray[Any], checks: list[Check]) -> None:
        """`like` has the output's shape, strides and type."""
        offsets = np.sort(np.concatenate([_offsets(like.shape, like.strides, c.index) for c in checks]))
        self.compared = int(np.count_nonzero(np.diff(offsets, prepend=-1)))  # checks may overlap
        pieces = np.split(offsets, np.flatnonzero(np.diff(offsets) > _GAP_BYTES) + 1)
        self._copies = [(int(each[0]), int(each[-1]) + like.itemsize) for each in pieces if len(each)]
        self._checks, self._last_copied, self._last_deviation = checks, b"", Deviation()

    def deviation(self, output: DeviceArray) -> Deviation:
        host = np.empty(output.span, np.uint8)  # pages that no check names are never touched
        address = host.ctypes.data
        for start, end in self._copies:
            output.memory.copy(address + start, output.pointer + start, end - start)
        # Instances often agree to the bit, and comparing bytes is far cheaper than comparing numbers.
        copied = b"".join(host[start:end].data for start, end in self._copies)
        if copied != self._last_copied:
            strides = [step * output.dtype.itemsize for step in output.strides]
            found: NDArray[Any] = np.ndarray(output.shape, output.dtype, host.data, 0, strides)
            self._last_copied = copied
            self._last_deviation = worst(compare(check, found[check.index]) for check in self._checks)
        return self._last_deviation


def _offsets(shape: tuple[int, ...], strides: tuple[int, ...], index: tuple[Any, ...]) -> NDArray[np.int64]:
    positions = zip(np.indices(shape, sparse=True), strides, strict=True)
    return np.ravel(sum(np.broadcast_to(position * step, shape)[index] for position, step in positions))
