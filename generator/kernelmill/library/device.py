"""Device memory through the library's own helpers, for a program that has no GPU runtime of its own."""

import math
from ctypes import POINTER, c_int32, c_size_t, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np

from kernelmill.blueprint.model import Target
from kernelmill.errors import InputError
from kernelmill.library.elements import numpy_types
from kernelmill.library.memory import Array, Memory, View
from kernelmill.library.native import Native


@dataclass(frozen=True)
class DeviceArray:
    memory: "DeviceMemory"
    pointer: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    element: str

    @property
    def dtype(self) -> np.dtype[Any]:
        return numpy_types(self.memory.target.fp8)[self.element]

    @property
    def span(self) -> int:
        """Bytes from the first element to past the last."""
        return _span(self.shape, self.strides) * self.dtype.itemsize


def _span(shape: tuple[int, ...], strides: tuple[int, ...]) -> int:
    return 0 if 0 in shape else 1 + sum((n - 1) * step for n, step in zip(shape, strides, strict=True))


def device_count(native: Native, target: Target) -> int:
    count = c_int32()
    native.checked("device_count", c_int32, POINTER(c_int32))(native.target_ids[target.name], count)
    return count.value


class DeviceMemory(Memory):
    """Allocations on one device, which becomes the calling thread's current one. `free` ends them all."""

    def __init__(self, native: Native, target: Target, ordinal: int = 0) -> None:
        super().__init__(target)
        self.on_host = target.emulated
        self._id = native.target_ids[target.name]
        self._alloc = native.checked("device_alloc", c_int32, c_size_t, POINTER(c_void_p))
        self._free = native.checked("device_free", c_int32, c_void_p)
        self._copy = native.checked("device_copy", c_int32, c_void_p, c_void_p, c_size_t)
        self._memset = native.checked("device_memset", c_int32, c_void_p, c_int32, c_size_t)
        self._synchronize = native.checked("device_synchronize", c_int32)
        self._allocations: list[int] = []
        native.checked("device_set", c_int32, c_int32)(self._id, ordinal)
        self.info = native.query(self._id)

    def view(self, name: str, array: Array, writable: bool = False) -> View:
        if not isinstance(array, DeviceArray):
            raise InputError(f"{name} must be a device array like the others, not {type(array).__name__}")
        return View(array.pointer, array.shape, array.strides, array.element, array)

    def empty(self, shape: tuple[int, ...], strides: tuple[int, ...], element: str, zeroed: bool) -> View:
        size = math.prod(shape) * numpy_types(self.target.fp8)[element].itemsize
        array = DeviceArray(self, self._allocate(size), shape, strides, element)
        if zeroed:
            self.fill(array, 0)
        return self.view("", array)

    def copy(self, destination: int, source: int | bytes, size: int) -> None:
        """Either address may be the host's or the device's."""
        self._copy(self._id, destination, source, size)

    def fill(self, array: DeviceArray, byte: int) -> None:
        if array.span:
            self._memset(self._id, array.pointer, byte, array.span)

    def synchronize(self) -> None:
        self._synchronize(self._id)

    def free(self) -> None:
        while self._allocations:
            self._free(self._id, self._allocations.pop())

    def _allocate(self, size: int) -> int:
        pointer = c_void_p()
        self._alloc(self._id, max(size, 1), pointer)
        assert pointer.value is not None
        self._allocations.append(pointer.value)
        return pointer.value
