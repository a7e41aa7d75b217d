"""Attention in plain float64 NumPy, one head of one sequence at a time, on any choice of rows."""

from collections.abc import Callable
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


class Position(NamedTuple):
    """Arrays that broadcast against the scores. `diagonal` is the key at a query's own position."""

    sequence: int
    head: int
    query: Indices
    diagonal: Indices
    key: Indices


# Given scaled scores and their query, diagonal and key, a variant has other scores and their derivatives.
Variant = Callable[[Floats, Indices, Indices, Indices], tuple[Floats, Floats | float]]


@dataclass(frozen=True)
class Head:
    """One query head of one sequence. `k` and `v` hold its real keys only, after any left padding."""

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
    softcap: float = 0.0
    sink: float = -np.inf
    chunk: int = 0
    padding: int = 0  # keys at the start that no row sees
    variant: Variant | None = None

    @property
    def rows(self) -> Indices:
        return np.arange(len(self.q))

    @property
    def keys(self) -> Indices:
        return np.arange(len(self.k))

    def diagonal(self, rows: Indices) -> Indices:
        """The key that lies on the diagonal, for each row."""
        return rows + self.padding if self.window.corner == "top_left" else rows + len(self.k) - len(self.q)

    def curve(self, rows: Indices, keys: Indices) -> tuple[Floats, Floats | float]:
        """The scores before any bias or mask, and their derivatives by the scaled products."""
        scores: Floats = self.scale * (self.q[rows] @ self.k[keys].T)
        derivatives: Floats | float = 1.0
        if self.softcap:
            scores = self.softcap * np.tanh(scores / self.softcap)
            derivatives = 1 - (scores / self.softcap) ** 2
        if self.variant:
            diagonal, real = self.diagonal(rows) - self.padding, np.maximum(keys - self.padding, 0)
            scores, own = self.variant(scores, rows[:, None], diagonal[:, None], real[None, :])
            derivatives = derivatives * own
        return scores, derivatives

    def shows(self, rows: Indices, keys: Indices) -> NDArray[np.bool_]:
        """Whether the mask lets each row see each key."""
        diagonal = self.diagonal(rows)[:, None]
        shown = np.broadcast_to(keys >= self.padding, (len(rows), len(keys)))
        if self.window.left != UNBOUNDED:
            shown = shown & (keys - diagonal >= -self.window.left)
        if self.window.right != UNBOUNDED:
            shown = shown & (keys - diagonal <= self.window.right)
        if self.chunk:
            shown = shown & ((keys - self.padding) // self.chunk == (diagonal - self.padding) // self.chunk)
        return shown

    def seen(self) -> Indices:
        """The keys that some row sees: the first row's, the last row's, and those on a diagonal between."""
        if not len(self.q):
            return self.keys[:0]
        ends = self.rows[[0, -1]]
        first, last = self.diagonal(ends)
        between = (self.keys >= max(first, self.padding)) & (self.keys <= last)
        return np.flatnonzero(self.shows(ends, self.keys).any(axis=0) | between)

    def scores(self, rows: Indices, keys: Indices) -> Floats:
        scores = self.curve(rows, keys)[0]
        if self.bias is not None:
            scores = scores + self.bias[np.ix_(rows, keys)].astype(np.float64)
        if self.slope:
            scores = scores - self.slope * np.abs(keys - self.diagonal(rows)[:, None])
        return np.where(self.shows(rows, keys), scores, -np.inf)

    def randval(self, rows: Indices, keys: Indices) -> NDArray[np.uint8]:
        return random_bytes(self.seed, self.offset, self.stream, rows, keys)

    def kept(self, rows: Indices, keys: Indices) -> Floats | float:
        """What dropout multiplies each probability by."""
        if not self.dropout:
            return 1.0
        kept_bytes = 1 + int(np.float32(255) * (np.float32(1) - np.float32(self.dropout)))
        return np.where(self.randval(rows, keys) < kept_bytes, 256 / kept_bytes, 0.0)


def probabilities(scores: Floats, lse: Floats) -> Floats:
    """exp(scores - lse), and 0 in a row that sees no key."""
    return np.exp(scores - np.where(np.isneginf(lse), np.inf, lse)[:, None])


def softmax(head: Head, rows: Indices) -> tuple[Floats, Floats]:
    """Those rows' probabilities, with the sink's as a last column, and their lse."""
    logits = np.pad(head.scores(rows, head.keys), [(0, 0), (0, 1)], constant_values=head.sink)
    peak = logits.max(axis=1)
    weights = probabilities(logits, peak)
    total = weights.sum(axis=1)
    with np.errstate(divide="ignore"):
        return weights / np.where(total == 0, 1, total)[:, None], peak + np.log(total)


def forward(head: Head, rows: Indices) -> tuple[Sum, Floats]:
    """Those rows of o and of lse."""
    weights, lse = softmax(head, rows)
    return product(weights[:, :-1] * head.kept(rows, head.keys), head.v), lse


@dataclass(frozen=True)
class Backward:
    """The gradients of one head. Like the kernels, it takes o and lse as given.

    A large lse says little in float32. Where it is the row's own, rounded, it stands for the exact one.
    """

    head: Head
    do: Floats
    o: Floats
    lse: Floats

    def dq(self, rows: Indices) -> Sum:
        return product(self._dproducts(rows, self.head.keys), self.head.k)

    def dk(self, keys: Indices) -> Sum:
        return product(self._dproducts(self.head.rows, keys).T, self.head.q)

    def dv(self, keys: Indices) -> Sum:
        rows = self.head.rows
        return product((self._probabilities(rows, keys) * self.head.kept(rows, keys)).T, self.do)

    def dscores(self, rows: Indices, keys: Indices) -> Floats:
        """The gradient of the scores, which is also that of an elementwise bias."""
        dp = self.do[rows] @ self.head.v[keys].T * self.head.kept(rows, keys)
        d = np.einsum("ij,ij->i", self.do[rows], self.o[rows])
        result: Floats = self._probabilities(rows, keys) * (dp - d[:, None])
        return result

    def dsink_terms(self) -> Floats:
        """Each row's part of the sink's gradient."""
        rows = self.head.rows
        share = self._shares(np.full((len(rows), 1), self.head.sink), rows, np.array([-1]))[:, 0]
        terms: Floats = -share * np.einsum("ij,ij->i", self.do, self.o)
        return terms

    def _dproducts(self, rows: Indices, keys: Indices) -> Floats:
        return self.head.scale * self.dscores(rows, keys) * self.head.curve(rows, keys)[1]

    def _probabilities(self, rows: Indices, keys: Indices) -> Floats:
        return self._shares(self.head.scores(rows, keys), rows, keys)

    def _shares(self, scores: Floats, rows: Indices, columns: Indices) -> Floats:
        lse = self.lse[rows]
        with np.errstate(over="ignore"):
            shares = probabilities(scores, lse)
        large = np.flatnonzero(np.isfinite(lse) & (np.abs(lse) > 100))
        exact, own = softmax(self.head, rows[large])
        rounded = np.isclose(lse[large], own, rtol=2.0**-23, atol=0)
        shares[large[rounded]] = exact[rounded][:, columns]
        return shares
