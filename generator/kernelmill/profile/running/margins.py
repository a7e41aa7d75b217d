"""Notices writes to memory that a call has no right to: around its arrays, in their gaps, in its inputs."""

import math

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from kernelmill.library.device import DeviceArray, DeviceMemory
from kernelmill.library.elements import numpy_types
from kernelmill.library.memory import View

MARGIN = 16 * 1024
LARGEST_WATCHED_WHOLE = 2**20
# Around an input lie NaNs, which spoil a result that reads them. A write of one must show too.
_AROUND_INPUTS, _AROUND_OUTPUTS = 0xFF, 0xA5


class MemoryWithMargins(DeviceMemory):
    """Leaves `MARGIN` bytes free before and after each array."""

    def empty(self, shape: tuple[int, ...], strides: tuple[int, ...], element: str, zeroed: bool) -> View:
        size = math.prod(shape) * numpy_types(self.target.fp8)[element].itemsize
        room = super().empty((size + 2 * MARGIN,), (1,), "uint8", zeroed)
        return self.view("", DeviceArray(self, room.pointer + MARGIN, shape, strides, element))


class Watch:
    """Remembers the bytes of one array of a `MemoryWithMargins` that must stay as they are now."""

    def __init__(self, name: str, array: DeviceArray, written: bool) -> None:
        self._name, self._array, self._written = name, array, written
        margins = [(-MARGIN, 0), (array.span, array.span + MARGIN)]
        for start, _ in margins:
            margin = DeviceArray(array.memory, array.pointer + start, (MARGIN,), (1,), "uint8")
            array.memory.fill(margin, _AROUND_OUTPUTS if written else _AROUND_INPUTS)
        dense = math.prod(array.shape) * array.dtype.itemsize >= array.span
        whole = array.span <= LARGEST_WATCHED_WHOLE and not (written and dense)
        self._ranges = [(-MARGIN, array.span + MARGIN)] if whole else margins
        self._blanks_elements = whole and written
        self._before = [self._read(*each) for each in self._ranges]

    def stray_write(self) -> str:
        """What was written that should not have been; empty if nothing."""
        for (start, end), before in zip(self._ranges, self._before, strict=True):
            if len(changed := np.flatnonzero(self._read(start, end) != before)):
                return self._described(start + int(changed[0]))
        return ""

    def _read(self, start: int, end: int) -> NDArray[np.uint8]:
        array, copy = self._array, np.empty(end - start, np.uint8)
        array.memory.copy(copy.ctypes.data, array.pointer + start, len(copy))
        if self._blanks_elements:
            size = array.dtype.itemsize
            as_strided(copy[MARGIN:], (*array.shape, size), (*(s * size for s in array.strides), 1))[...] = 0
        return copy

    def _described(self, offset: int) -> str:
        name, span = self._name, self._array.span
        if not 0 <= offset < span:
            return f"it wrote out of bounds, at byte {offset} of {name}, which has {span} bytes"
        if self._written:
            return f"it wrote out of bounds, between the elements of {name}, at byte {offset}"
        return f"it wrote to its input {name}, at byte {offset}"
