"""How an operator says what its outputs should hold, and how outputs are compared with that."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
from numpy.typing import ArrayLike, NDArray

SAMPLED_SLICES = 3
SAMPLED_ROWS = 24


@dataclass(frozen=True)
class Check:
    """`output[index]` must be within `tolerance` of `expected`. `output` is the blueprint's name for it."""

    output: str
    index: tuple[Any, ...]
    expected: ArrayLike
    tolerance: ArrayLike


class Deviation(NamedTuple):
    """The largest error as a multiple of its tolerance, so at most 1 passes, and the largest as it is."""

    ratio: float = 0.0
    error: float = 0.0
    where: str = ""


class Sampler:
    """Chooses what a reference computes: everything, or the first, the last and a few at random."""

    def __init__(self, everything: bool, seed: int = 0) -> None:
        self.everything, self._seed = everything, seed
        self._random = np.random.default_rng(seed)

    def slices(self, count: int) -> NDArray[np.int64]:
        """Of an outer dimension, such as a batch. The same count always gives the same ones."""
        return self._choose(count, SAMPLED_SLICES, np.random.default_rng(self._seed))

    def rows(self, count: int) -> NDArray[np.int64]:
        """Of a matrix's rows. Each call draws others."""
        return self._choose(count, SAMPLED_ROWS, self._random)

    def _choose(self, count: int, wanted: int, random: np.random.Generator) -> NDArray[np.int64]:
        if self.everything or count <= wanted:
            return np.arange(count)
        inner = 1 + random.choice(count - 2, wanted - 2, replace=False)
        return np.sort(np.concatenate([[0, count - 1], inner]))


def rounding_error(values: ArrayLike, dtype: np.dtype[Any]) -> NDArray[np.float64]:
    """The most that rounding to the nearest value of `dtype` changes each value."""
    magnitudes = np.abs(np.asarray(values, dtype=np.float64))
    if np.issubdtype(dtype, np.integer):
        return np.full_like(magnitudes, 0.5)
    limits = ml_dtypes.finfo(dtype)
    _, exponents = np.frexp(np.maximum(magnitudes, float(limits.smallest_normal)))
    return np.asarray(np.ldexp(float(limits.eps) / 4, exponents))


def compare(check: Check, found: NDArray[Any]) -> Deviation:
    """`found` is `output[index]`. An expected infinity must be met exactly, and NaN meets nothing."""
    if found.size == 0:
        return Deviation()
    found, tolerance = np.asarray(found, dtype=np.float64), np.asarray(check.tolerance)
    expected = np.broadcast_to(np.asarray(check.expected, dtype=np.float64), found.shape)
    with np.errstate(invalid="ignore", divide="ignore"):
        errors = np.abs(found - expected)
        if np.isfinite(error := float(errors.max())) and (errors <= tolerance).all():
            return Deviation(float(np.fmax.reduce(errors / tolerance, None, initial=0)), error)
        errors = np.where(found == expected, 0, errors)
        ratios = np.where(errors == 0, 0, errors / tolerance)
    worst = np.unravel_index(np.argmax(ratios), found.shape)  # the first NaN, if there is one
    ratio, error = (np.inf if np.isnan(x) else float(x) for x in (ratios[worst], errors.max()))
    if ratio <= 1:
        return Deviation(ratio, error)
    wrong = np.count_nonzero(~(ratios <= 1))
    where = f"{check.output}{_position(check.index, worst)} is {found[worst]:.6g}, not {expected[worst]:.6g}"
    return Deviation(ratio, error, f"{where} ({wrong} of the {found.size} checked with it are wrong)")


def worst(deviations: Iterable[Deviation]) -> Deviation:
    every = [Deviation(), *deviations]
    return max(every)._replace(error=max(each.error for each in every))


def _position(index: tuple[Any, ...], within: tuple[Any, ...]) -> list[int]:
    """An element of `output[index]` as a position in the output, where `index` has no slices."""
    if any(isinstance(part, slice) for part in index):
        return [int(i) for i in within]
    parts = np.broadcast_arrays(*index)
    rank = parts[0].ndim if parts else 0
    return [int(part[within[:rank]]) for part in parts] + [int(i) for i in within[rank:]]
