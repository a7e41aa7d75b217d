"""Makes a problem's inputs on the host, at about the speed of a copy."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from kernelmill.blueprint.model import Blueprint, Target
from kernelmill.errors import InputError, did_you_mean
from kernelmill.library.binder import Roles
from kernelmill.library.elements import numpy_types
from kernelmill.library.memory import aligned_array, dense_strides
from kernelmill.profile.checks import Sampler

# A large tensor repeats this many random values. It is prime, so no two nearby rows are equal.
PERIOD = 262_147


def span_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    """The bytes from an array's first element to past its last. No stride may be negative."""
    last = sum((n - 1) * step for n, step in zip(array.shape, array.strides, strict=True))
    first = np.atleast_1d(array)[(slice(1),) * max(array.ndim, 1)].reshape(-1).view(np.uint8)
    return as_strided(first, (last + array.itemsize if array.size else 0,), (1,))


class Maker:
    """With `blank`, arrays have their shapes and strides but no contents, and cost nothing."""

    def __init__(
        self, blueprint: Blueprint, target: Target, init: str, seed: int, sample: Sampler | None
    ) -> None:
        self.target, self.seed = target, seed
        self.blank = sample is None
        self.sample = sample or Sampler(everything=False)
        self.generator = np.random.default_rng(seed)
        self._blueprint, self._init = blueprint, init
        self._outputs: list[NDArray[Any]] = []

    def roles(self, value: str, trait: str = "dtype") -> Roles:
        """The element type of each role, for one value of a trait."""
        records = self._blueprint.traits[trait].records
        if value not in records:
            lacks = f"which {self._blueprint.operator} lacks"
            raise InputError(f"asks for the {trait} '{value}', {lacks}{did_you_mean(value, records)}")
        return records[value]

    def random(
        self, shape: tuple[int, ...], element: str, order: Sequence[int] | None = None
    ) -> NDArray[Any]:
        """Values of about unit size, as -init says. `order` lists the dimensions, outermost first."""
        array = self._allocate(shape, element, order)
        if not self.blank and array.size:
            flat = span_of(array)
            values = self._values(min(array.size, PERIOD)).astype(array.dtype)
            # A matrix unit that takes subnormals for zero would differ from the reference, and be right.
            if element == "fp16" and self.target.features["flushing_products"]:
                values[np.abs(values) < np.finfo(np.float16).smallest_normal] = 0
            period = values.view(np.uint8)
            whole = len(flat) - len(flat) % len(period)
            flat[:whole].reshape(-1, len(period))[:] = period
            flat[whole:] = period[: len(flat) - whole]
        return array

    def output(
        self, shape: tuple[int, ...], element: str, order: Sequence[int] | None = None
    ) -> NDArray[Any]:
        """An array for the call to write, where its layout is part of the problem."""
        self._outputs.append(self._allocate(shape, element, order))
        return self._outputs[-1]

    def is_output(self, array: NDArray[Any]) -> bool:
        return any(np.may_share_memory(array, output) for output in self._outputs)

    def _allocate(self, shape: tuple[int, ...], element: str, order: Sequence[int] | None) -> NDArray[Any]:
        dtype = numpy_types(self.target.fp8)[element]
        if math.prod(shape) * dtype.itemsize >= 2**62:
            raise MemoryError(f"Unable to allocate an array with shape {shape}")
        return aligned_array(shape, dense_strides(shape, order), dtype)

    def _values(self, count: int) -> NDArray[Any]:
        match self._init:
            case "ui":
                return self.generator.integers(-2, 3, count).astype(np.float32)
            case "ni":
                return np.rint(self.generator.standard_normal(count, np.float32))
            case "uf":
                return self.generator.uniform(-1, 1, count)
            case "tf":
                return np.asarray(np.sin(np.arange(count) + self.generator.uniform(0, 2 * np.pi)))
        return self.generator.standard_normal(count, np.float32)
