"""A grid that leads from a call's sizes to the few measured shapes that can be its nearest.

Each size is cut into intervals, and one interval of each size is a box. A box lists its rivals: the shapes
that are the nearest somewhere in it. The runtime compares those a group at a time, in one vector.

Sizes are logarithms, distance is the sum of their gaps, and the earlier of two shapes wins a tie.
A call beyond the grid takes the box at its edge: the rest of the way adds the same to every distance.
"""

import math
import struct
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import count, product

from kernelmill.render.blob import Blob
from kernelmill.render.table_layout import LEAF
from kernelmill.space.serving.dispatch import gap, log_size

GROUP_POINTS = 8
BOXES_FOR_A_POINT = 32  # enough that nearly every box has a single group
MOST_BOXES = 2**15
LIKELIEST = 8  # how many of the shapes nearest to a region every other is compared with
FIRST_PLACE, PLACES = log_size(1), 1024  # as in the runtime

Point = tuple[int, ...]
Box = tuple[tuple[int, int], ...]
"""The least and the greatest value of each size."""
Region = tuple[range, ...]
"""The intervals of each size."""
Column = tuple[int, ...]
"""A shape's value in each row of a `table::Leaf`."""


class Scale:
    """One size, cut into intervals where its nearest measured value changes."""

    def __init__(self, values: Sequence[int], intervals: int) -> None:
        """`values` are sorted and distinct. If there are more than `intervals`, neighbours share one."""
        firsts = [len(values) * interval // intervals for interval in range(intervals)]
        self.starts = (values[0], *(_turning_point(values[i - 1], values[i]) for i in firsts[1:]))
        self._ends = [*(start - 1 for start in self.starts[1:]), values[-1] + 1]
        self._least = [values[first] for first in firsts]
        self._greatest = [values[after - 1] for after in (*firsts[1:], len(values))]

    def sizes(self, intervals: range) -> tuple[int, int]:
        return self.starts[intervals[0]], self._ends[intervals[-1]]

    def measured(self, intervals: range) -> tuple[int, int]:
        return self._least[intervals[0]], self._greatest[intervals[-1]]


class Grid:
    def __init__(self, points: Sequence[Point]) -> None:
        self._points = points
        self._number = {point: number for number, point in reversed(list(enumerate(points)))}
        values = [sorted(set(column)) for column in zip(*points, strict=True)]
        budget = min(BOXES_FOR_A_POINT * len(points), MOST_BOXES)
        most = next(n for n in range(PLACES, 0, -1) if math.prod(min(len(v), n) for v in values) <= budget)
        self._scales = [Scale(own, min(len(own), most)) for own in values]
        whole = tuple(range(len(scale.starts)) for scale in self._scales)
        self._regions = list(self._split(whole, list(range(len(points)))))

    def write(self, blob: Blob, winners: Sequence[int]) -> tuple[int, int]:
        """Takes each point's winner. Returns the rulers and the grid, as `table::Cell` holds them."""
        extents = [len(scale.starts) for scale in self._scales]
        strides = [math.prod(extents[:size]) for size in range(len(extents))]
        columns = [_column(*shape) for shape in zip(self._points, winners, strict=True)]
        leaves = [b""] * math.prod(extents)
        for region, rivals in self._regions:
            leaf = _leaf(blob, [columns[rival] for rival in rivals])
            steps = [
                [interval * stride for interval in intervals]
                for intervals, stride in zip(region, strides, strict=True)
            ]
            for place in product(*steps):
                leaves[sum(place)] = leaf
        rulers = [_ruler(scale.starts, stride) for scale, stride in zip(self._scales, strides, strict=True)]
        return blob.span(rulers)[0], blob.span(leaves)[0]

    def _split(self, region: Region, rivals: list[int]) -> Iterator[tuple[Region, list[int]]]:
        """Halves a region until its rivals fit one group, or it is a single box."""
        if region:  # an operator may have no sizes
            rivals = self._may_be_nearest(region, rivals)
        extents = [len(intervals) for intervals in region]
        if len(rivals) <= GROUP_POINTS or math.prod(extents) == 1:
            yield region, rivals
            return
        size = extents.index(max(extents))
        for half in (region[size][: extents[size] // 2], region[size][extents[size] // 2 :]):
            yield from self._split((*region[:size], half, *region[size + 1 :]), rivals)

    def _may_be_nearest(self, region: Region, rivals: list[int]) -> list[int]:
        """Drops the rivals that lose everywhere in the region to one of a few likely others."""
        points = self._points
        box = tuple(map(Scale.sizes, self._scales, region))
        edges = tuple(zip(*box, strict=True))
        inner = tuple(zip(*map(Scale.measured, self._scales, region), strict=True))

        def distance_to_box(rival: int) -> int:
            return sum(map(gap, points[rival], _clamp(points[rival], *edges)))

        # Where the shapes fill a grid, one outside the region loses to the shape at the region's nearest
        # edge. Trying that shape first settles most rivals with one comparison.
        entries = {rival: self._number.get(_clamp(points[rival], *inner)) for rival in rivals}
        left = [rival for rival, entry in entries.items() if entry in (rival, None)]
        likeliest = sorted(left, key=distance_to_box)[:LIKELIEST]
        return [
            rival
            for rival, entry in entries.items()
            if entry == rival
            or not any(
                _always_beats(points, one, rival, box) for one in (entry, *likeliest) if one is not None
            )
        ]


def _turning_point(lower: int, higher: int) -> int:
    """The first size that is nearer to the higher value."""
    return next(size for size in count(lower) if gap(higher, size) < gap(lower, size))


def _column(point: Point, winner: int) -> Column:
    places = [size - FIRST_PLACE for size in point]
    return winner, sum(places), *places


@cache
def _ruler(starts: tuple[int, ...], stride: int) -> bytes:
    """Returns the `table::Ruler`."""
    sizes = range(FIRST_PLACE, FIRST_PLACE + PLACES)
    return struct.pack(f"={PLACES}H", *((bisect_right(starts, size, 1) - 1) * stride for size in sizes))


def _leaf(blob: Blob, columns: list[Column]) -> bytes:
    """Returns the `table::Leaf`."""
    filled = columns + columns[-1:] * (-len(columns) % GROUP_POINTS)
    groups = len(filled) // GROUP_POINTS
    rows = [row for group in range(groups) for row in zip(*filled[group::groups], strict=True)]
    return LEAF.pack(blob.add(b"".join(struct.pack(f"={GROUP_POINTS}H", *row) for row in rows)), groups)


def _clamp(point: Point, least: Point, greatest: Point) -> Point:
    return tuple(map(min, map(max, point, least), greatest))


def _always_beats(points: Sequence[Point], one: int, other: int, box: Box) -> bool:
    disadvantage = sum(map(_disadvantage, points[one], points[other], box))
    return disadvantage < 0 or (disadvantage == 0 and one < other)


@lru_cache(2**16)
def _disadvantage(mine: int, theirs: int, ends: tuple[int, int]) -> int:
    """The most by which a size between `ends` is further from `mine` than from `theirs`."""
    low, high = ends
    return max(gap(mine, size) - gap(theirs, size) for size in (low, high, min(max(theirs, low), high)))
