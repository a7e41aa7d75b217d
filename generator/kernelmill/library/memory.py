"""Where a call's arrays live. One class for each kind of array says how to see and to allocate one."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kernelmill.blueprint.model import Target
from kernelmill.errors import InputError
from kernelmill.library.elements import numpy_types

ALIGNMENT = 256  # what a GPU's allocator gives, and what a workspace needs

Array = Any  # a NumPy array, a torch tensor or the profiler's device array


class View(NamedTuple):
    """What the C interface sees of an array. Strides count elements."""

    pointer: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    element: str  # a blueprint's name for the type, or else the array's own
    array: Array


class Memory(ABC):
    on_host: bool

    def __init__(self, target: Target) -> None:
        self.target = target

    @abstractmethod
    def view(self, name: str, array: Array, writable: bool = False) -> View: ...

    @abstractmethod
    def empty(self, shape: tuple[int, ...], strides: tuple[int, ...], element: str, zeroed: bool) -> View:
        """A new array. The strides are those of a dense one."""

    def values(self, array: Array) -> NDArray[Any] | None:
        """None unless the host can read it."""
        return None

    def enter(self) -> int | None:
        """Makes this memory's device the current one. The result is for `leave`."""
        return None

    def leave(self, previous: int) -> None:  # noqa: B027  (only a memory whose `enter` switches has work here)
        """Undoes an `enter` that did not return None."""

    def stream(self) -> int:
        return 0


def dense_strides(shape: Sequence[int], order: Sequence[int] | None = None) -> tuple[int, ...]:
    """The strides of an array whose dimensions lie in memory in `order`, outermost first."""
    strides, step = [0] * len(shape), 1
    for dimension in reversed(order or range(len(shape))):
        strides[dimension] = step
        step *= shape[dimension] or 1
    return tuple(strides)


def aligned_array(shape: tuple[int, ...], strides: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Uninitialised, so it costs no memory until it is written."""
    buffer = np.empty(math.prod(shape) * dtype.itemsize + ALIGNMENT, np.uint8)
    offset = -buffer.ctypes.data % ALIGNMENT
    return np.ndarray(shape, dtype, buffer.data, offset, tuple(step * dtype.itemsize for step in strides))


class NumpyMemory(Memory):
    on_host = True

    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self._types = numpy_types(target.fp8)
        self._elements = {dtype: element for element, dtype in self._types.items()}

    def view(self, name: str, array: Array, writable: bool = False) -> View:
        if not isinstance(array, np.ndarray):
            raise InputError(f"{name} must be a NumPy array like the others, not {type(array).__name__}")
        if writable and not array.flags.writeable:
            raise InputError(f"{name} is read-only, but the call writes it")
        if not array.flags.aligned:
            raise InputError(f"{name}'s address and strides must be multiples of its element size")
        size = array.itemsize
        element = self._elements.get(array.dtype) or str(array.dtype)
        return View(array.ctypes.data, array.shape, tuple([s // size for s in array.strides]), element, array)

    def empty(self, shape: tuple[int, ...], strides: tuple[int, ...], element: str, zeroed: bool) -> View:
        array = aligned_array(shape, strides, self._types[element])
        if zeroed:
            array[...] = 0
        return View(array.ctypes.data, shape, strides, element, array)

    def values(self, array: Array) -> NDArray[Any] | None:
        return np.asarray(array)
