"""A grid that leads from a call's sizes to the few measured shapes that can be its nearest.

Sizes are logarithms, distance is the sum of their gaps, and the earlier of two shapes wins a tie.
A call beyond the grid takes the box at its edge: the rest of the way adds the same to every distance.
"""

import math
import struct
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import count, product

from kernelmill.render.blob import Blob, pack_words
from kernelmill.space.dispatch import gap, log_size

GROUP_POINTS = 8
BOXES_FOR_A_POINT = 32  # enough that nearly every box has a single group
MOST_BOXES = 2**15
STRONGEST = 8
FIRST_PLACE, PLACES = log_size(1), 1024  # as in the runtime

Point = tuple[int, ...]
Box = tuple[tuple[int, int], ...]
"""The least and the greatest value of each size."""
Column = tuple[int, ...]
"""A shape's value in each row of a `table::Leaf`."""


class Grid:
    def __init__(self, points: Sequence[Point]) -> None:
        self._points = points
        self._bounds = tuple((min(column), max(column) + 1) for column in zip(*points, strict=True))
        budget = min(BOXES_FOR_A_POINT * len(points), MOST_BOXES)
        self._width = next(width for width in count(1) if math.prod(_extents(self._bounds, width)) <= budget)
        self._regions = list(_regions(points, list(range(len(points))), self._bounds, self._width))

    def write(self, blob: Blob, winners: Sequence[int]) -> tuple[int, int]:
        """Takes each point's winner. Returns the rulers and the grid, as `table::Cell` holds them."""
        width, extents = self._width, _extents(self._bounds, self._width)
        strides = [math.prod(extents[:size]) for size in range(len(extents))]
        columns = [_column(*shape) for shape in zip(self._points, winners, strict=True)]
        leaves = [b""] * math.prod(extents)
        for box, rivals in self._regions:
            leaf = _leaf(blob, [columns[rival] for rival in rivals])
            steps = [
                range((low - origin) // width * stride, (high - origin) // width * stride + 1, stride)
                for (low, high), (origin, _), stride in zip(box, self._bounds, strides, strict=True)
            ]
            for place in product(*steps):
                leaves[sum(place)] = leaf
        rulers = [
            _ruler(*bounds, width, stride) for bounds, stride in zip(self._bounds, strides, strict=True)
        ]
        return blob.span(rulers)[0], blob.span(leaves)[0]


def _column(point: Point, winner: int) -> Column:
    places = [size - FIRST_PLACE for size in point]
    return winner, sum(places), *places


@cache
def _ruler(low: int, high: int, width: int, stride: int) -> bytes:
    """Returns the `table::Ruler`."""
    sizes = range(FIRST_PLACE, FIRST_PLACE + PLACES)
    return struct.pack(
        f"={PLACES}H", *((min(max(size, low), high) - low) // width * stride for size in sizes)
    )


def _extents(box: Box, width: int) -> list[int]:
    return [(high - low) // width + 1 for low, high in box]


def _regions(
    points: Sequence[Point], rivals: list[int], box: Box, width: int
) -> Iterator[tuple[Box, list[int]]]:
    """Halves a box along the grid's lines until its rivals fit one group, or no line crosses it."""
    rivals, extents = _may_be_nearest(points, rivals, box), _extents(box, width)
    if len(rivals) <= GROUP_POINTS or math.prod(extents) == 1:
        yield box, rivals
        return
    size = extents.index(max(extents))
    low, high = box[size]
    cut = low + extents[size] // 2 * width
    for half in ((low, cut - 1), (cut, high)):
        yield from _regions(points, rivals, (*box[:size], half, *box[size + 1 :]), width)


def _leaf(blob: Blob, columns: list[Column]) -> bytes:
    """Returns the `table::Leaf`."""
    filled = columns + columns[-1:] * (-len(columns) % GROUP_POINTS)
    groups = len(filled) // GROUP_POINTS
    rows = [row for group in range(groups) for row in zip(*filled[group::groups], strict=True)]
    return pack_words(blob.add(b"".join(struct.pack(f"={GROUP_POINTS}H", *row) for row in rows)), groups)


def _clamp(point: Point, box: Box) -> Point:
    return tuple(min(max(size, low), high) for size, (low, high) in zip(point, box, strict=True))


def _may_be_nearest(points: Sequence[Point], rivals: list[int], box: Box) -> list[int]:
    """Drops the rivals that, everywhere in the box, lose to one of those that are nearest to it."""

    def distance_to_box(rival: int) -> int:
        return sum(gap(a, b) for a, b in zip(points[rival], _clamp(points[rival], box), strict=True))

    strongest = sorted(rivals, key=distance_to_box)[:STRONGEST]
    return [rival for rival in rivals if not any(_always_beats(points, one, rival, box) for one in strongest)]


def _always_beats(points: Sequence[Point], one: int, other: int, box: Box) -> bool:
    # Along each size, `one` is at its greatest disadvantage at the other, or at an end of the box.
    disadvantage = 0
    for mine, theirs, (low, high) in zip(points[one], points[other], box, strict=True):
        if mine != theirs:
            place = high if mine > theirs else min(max(theirs, low), high)
            end = low if mine > theirs else high
            disadvantage += max(gap(mine, place) - gap(theirs, place), gap(mine, end) - gap(theirs, end))
    return disadvantage < 0 or (disadvantage == 0 and one < other)
