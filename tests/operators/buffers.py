"""Arrays in random layouts, each alone in a poisoned buffer between two guard pages."""

import ctypes
import mmap
import zlib
from dataclasses import dataclass

import numpy as np

from kernelmill.library.elements import numpy_types

POISON = 0xFF  # NaN in every float type that the inputs have
VECTOR_BYTES = 16

_mprotect = ctypes.CDLL(None, use_errno=True).mprotect
_mprotect.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)


def guarded_bytes(size):
    """Whole pages, shared with forked children, where the first access outside them faults."""
    pages = -(-max(size, 1) // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, pages + 2 * mmap.PAGESIZE), np.uint8)
    for guard in (0, mmap.PAGESIZE + pages):
        assert _mprotect(memory.ctypes.data + guard, mmap.PAGESIZE, 0) == 0
    return memory[mmap.PAGESIZE : mmap.PAGESIZE + pages]


@dataclass
class Buffer:
    name: str
    memory: np.ndarray  # every byte
    offset: int
    array: np.ndarray
    written: bool

    def within(self, memory):
        """The same array, in another copy of the bytes."""
        return np.ndarray(self.array.shape, self.array.dtype, memory.data, self.offset, self.array.strides)

    def damage(self, before):
        """The first byte that the call changed but had no right to, as a message."""
        after = self.memory
        if self.written:
            after = after.copy()
            self.within(after)[...] = self.within(before)
        if np.array_equal(after, before):
            return None
        first = int(np.argmax(after != before)) - self.offset
        return f"a stray write at byte {first} from the start of {self.name}"


class Buffers:
    """Makes one call's arrays. Each one's layout and values follow from the seed and its name alone.

    `layout` is "dense"; "aligned", for permuted and padded in whole vectors; or "any", for element-aligned.
    """

    def __init__(self, target, seed, blank=False):
        self.types, self.seed, self.blank = numpy_types(target.fp8), seed, blank
        self.all = []

    def generator(self, name):
        return np.random.default_rng([self.seed, zlib.crc32(name.encode())])

    def random(self, name, shape, element, layout="dense", transposed=False):
        array = self._place(name, shape, element, layout, transposed, written=False)
        if not self.blank:
            array[...] = self.generator(f"{name}'s values").standard_normal(shape, np.float32)
        return array

    def constant(self, name, values, element, layout="dense"):
        array = self._place(name, np.shape(values), element, layout, False, written=False)
        array[...] = values
        return array

    def output(self, name, shape, element, layout="dense", transposed=False):
        return self._place(name, shape, element, layout, transposed, written=True)

    def holding(self, array):
        address = array.ctypes.data
        return next(each for each in self.all if 0 <= address - each.memory.ctypes.data <= each.memory.size)

    def _place(self, name, shape, element, layout, transposed, written):
        dtype, random = self.types[element], self.generator(name)
        unit = 1 if layout == "any" else VECTOR_BYTES // dtype.itemsize
        strides = [step * dtype.itemsize for step in _strides(shape, layout, transposed, unit, random)]
        span = 0 if 0 in shape else dtype.itemsize + sum(np.multiply(np.subtract(shape, 1), strides))
        grain = 256 if name == "workspace" else unit * dtype.itemsize
        skew = dtype.itemsize * int(random.integers(8)) if layout == "any" else 0
        memory = guarded_bytes(int(span) + skew + grain)
        # Against the guard page at one end, with canaries at the other.
        offset = skew if random.random() < 0.25 else (memory.size - max(int(span), 1)) // grain * grain
        if not self.blank:
            memory[:] = POISON
        array = np.ndarray(shape, dtype, memory.data, offset, strides)
        self.all.append(Buffer(name, memory, offset, array, written))
        return array


def _strides(shape, layout, transposed, unit, random):
    order = list(range(len(shape)))
    if transposed:
        order[-2:] = order[:-3:-1]
    if layout != "dense":
        order[:-1] = random.permutation(order[:-1])
    strides, step = [0] * len(shape), 1
    for dimension in reversed(order):
        strides[dimension] = step
        step *= max(shape[dimension], 1)
        if layout != "dense":
            step = (-(-step // unit) + int(random.choice([0, 0, 1, 3]))) * unit
    return strides
