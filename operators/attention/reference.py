"""Attention in plain float64 NumPy, one head of one sequence at a time, on any choice of rows."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .masks import UNBOUNDED, Window
from .philox import random_bytes

Floats = NDArray[np.float64]
Indices = NDArray[np.int64]


class Sum(NamedTuple):
    """A result, and the root of the sum of its terms' squares, which rounding errors grow with."""

    value: Floats
    spread: Floats


def product(left: Floats, right: Floats) -> Sum:
    return Sum(left @ right, np.sqrt(np.square(left) @ np.square(right)))


@dataclass(frozen=True)
class Head:
    """One query head of one sequence. `k` and `v` hold its real keys only."""

    q: Floats
    k: Floats
    v: Floats
    scale: float
    window: Window
    bias: NDArray[Any] | None = None
    slope: float = 0.0
    dropout: float = 0.0
    seed: int = 0
    offset: int = 0
    stream: int = 0

    @property
    def rows(self) -> Indices:
        return np.arange(len(self.q))

    @property
    def keys(self) -> Indices:
        return np.arange(len(self.k))

    def diagonal(self, rows: Indices) -> Indices:
        """The key that lies on the diagonal, for each row."""
        return rows if self.window.corner == "top_left" else rows + len(self.k) - len(self.q)

    def scores(self, rows: Indices, keys: Indices) -> Floats:
        scores: Floats = self.scale * self.q[rows] @ self.k[keys].T
        distance = keys[None, :] - self.diagonal(rows)[:, None]
        if self.bias is not None:
            scores += self.bias[np.ix_(rows, keys)].astype(np.float64)
        if self.slope:
            scores -= self.slope * np.abs(distance)
        if self.window.left != UNBOUNDED:
            scores[distance < -self.window.left] = -np.inf
        if self.window.right != UNBOUNDED:
            scores[distance > self.window.right] = -np.inf
        return scores

    def randval(self, rows: Indices, keys: Indices) -> NDArray[np.uint8]:
        return random_bytes(self.seed, self.offset, self.stream, rows, keys)

    def kept(self, rows: Indices, keys: Indices) -> Floats | float:
        """What dropout multiplies each probability by."""
        if not self.dropout:
            return 1.0
        share = np.float32(1) - np.float32(self.dropout)
        return (self.randval(rows, keys) <= int(np.float32(255) * share)) / float(share)


def probabilities(scores: Floats, lse: Floats) -> Floats:
    """exp(scores - lse), and 0 in a row that sees no key."""
    return np.exp(scores - np.where(np.isneginf(lse), np.inf, lse)[:, None])


def forward(head: Head, rows: Indices) -> tuple[Sum, Floats]:
    """Those rows of o and of lse."""
    scores = head.scores(rows, head.keys)
    peak = scores.max(axis=1, initial=-np.inf)
    with np.errstate(divide="ignore"):
        lse = peak + np.log(probabilities(scores, peak).sum(axis=1))
    return product(probabilities(scores, lse) * head.kept(rows, head.keys), head.v), lse


@dataclass(frozen=True)
class Backward:
    """The gradients of one head. Like the kernels, it takes o and lse as given."""

    head: Head
    do: Floats
    o: Floats
    lse: Floats

    def dq(self, rows: Indices) -> Sum:
        return product(self.head.scale * self.dscores(rows, self.head.keys), self.head.k)

    def dk(self, keys: Indices) -> Sum:
        return product(self.head.scale * self.dscores(self.head.rows, keys).T, self.head.q)

    def dv(self, keys: Indices) -> Sum:
        rows = self.head.rows
        return product((self._probabilities(rows, keys) * self.head.kept(rows, keys)).T, self.do)

    def dscores(self, rows: Indices, keys: Indices) -> Floats:
        """The gradient of the scores, which is also that of an elementwise bias."""
        dp = self.do[rows] @ self.head.v[keys].T * self.head.kept(rows, keys)
        d = np.einsum("ij,ij->i", self.do[rows], self.o[rows])
        result: Floats = self._probabilities(rows, keys) * (dp - d[:, None])
        return result

    def _probabilities(self, rows: Indices, keys: Indices) -> Floats:
        return probabilities(self.head.scores(rows, keys), self.lse[rows])
