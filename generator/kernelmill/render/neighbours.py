"""A grid that leads from a call's sizes to the few measured shapes that can be its nearest.

Sizes are logarithms, distance is the sum of their gaps, and the earlier of two shapes wins a tie.
The grid ends just past the largest shapes: moving a call into it takes the same off every distance.
"""

import math
import struct
from collections.abc import Iterator, Sequence
from itertools import count, product

from kernelmill.render.blob import Blob
from kernelmill.space.dispatch import gap

GROUP_POINTS = 8
BOXES_FOR_A_POINT = 32  # enough that nearly every box has a single group
MOST_BOXES = 2**15
STRONGEST = 8

Point = tuple[int, ...]
Box = tuple[tuple[int, int], ...]
"""The least and the greatest value of each size."""


class Grid:
    def __init__(self, points: Sequence[Point]) -> None:
        self._points = points
        self._bounds = tuple((min(column), max(column) + 1) for column in zip(*points, strict=True))
        budget = min(BOXES_FOR_A_POINT * len(points), MOST_BOXES)
        self._shift = next(shift for shift in count() if math.prod(_extents(self._bounds, shift)) <= budget)
        self._regions = list(_regions(points, list(range(len(points))), self._bounds, self._shift))

    def write(self, blob: Blob, winners: Sequence[int]) -> tuple[int, int]:
        """Takes each point's winner. Returns the rulers and the grid, as `table::Cell` holds them."""
        shift, extents = self._shift, _extents(self._bounds, self._shift)
        strides = [math.prod(extents[:size]) for size in range(len(extents))]
        leaves = [0] * math.prod(extents)
        for box, rivals in self._regions:
            leaf = _leaf(blob, self._points, winners, rivals)
            steps = [
                range((low - origin >> shift) * stride, (high - origin >> shift) * stride + 1, stride)
                for (low, high), (origin, _), stride in zip(box, self._bounds, strides, strict=True)
            ]
            for place in product(*steps):
                leaves[sum(place)] = leaf
        rulers = zip(self._bounds, strides, strict=True)
        return blob.span([struct.pack("=4i", *ends, shift, step) for ends, step in rulers])[0], blob.words(
            leaves
        )


def _extents(box: Box, shift: int) -> list[int]:
    return [(high - low >> shift) + 1 for low, high in box]


def _regions(
    points: Sequence[Point], rivals: list[int], box: Box, shift: int
) -> Iterator[tuple[Box, list[int]]]:
    """Halves a box along the grid's lines until its rivals fit one group, or no line crosses it."""
    rivals, extents = _may_be_nearest(points, rivals, box), _extents(box, shift)
    if len(rivals) <= GROUP_POINTS or math.prod(extents) == 1:
        yield box, rivals
        return
    size = extents.index(max(extents))
    low, high = box[size]
    cut = low + (extents[size] // 2 << shift)
    for half in ((low, cut - 1), (cut, high)):
        yield from _regions(points, rivals, (*box[:size], half, *box[size + 1 :]), shift)


def _leaf(blob: Blob, points: Sequence[Point], winners: Sequence[int], rivals: list[int]) -> int:
    filled = rivals + rivals[-1:] * (-len(rivals) % GROUP_POINTS)
    groups = [filled[start : start + GROUP_POINTS] for start in range(0, len(filled), GROUP_POINTS)]
    sizes = [points[rival][size] for group in groups for size in range(len(points[0])) for rival in group]
    won_by = blob.words([winners[rival] for rival in filled])
    return blob.add(struct.pack(f"=II{len(sizes)}h", won_by, len(groups), *sizes))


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
