"""A tree that leads from a call's sizes to the few measured shapes that can be its nearest.

Sizes are logarithms, distance is the sum of their differences, and the earlier of two shapes wins a tie.
"""

import struct
from collections.abc import Sequence

from kernelmill.render.blob import Blob

GROUP_POINTS = 8
LEAF_POINTS = 48  # fewer would save a call little time, and make the tree far larger
STRONGEST = 8
LEAF_TAG = 1
LOG_SIZES = (0, 2**15 - 1)

Point = tuple[int, ...]
Box = tuple[tuple[int, int], ...]
"""The least and the greatest value of each size."""


def write_tree(blob: Blob, points: Sequence[Point]) -> int:
    """Returns the root, as `table::Tuning` holds it."""
    return _node(blob, points, list(range(len(points))), (LOG_SIZES,) * len(points[0]))


def _node(blob: Blob, points: Sequence[Point], rivals: list[int], box: Box) -> int:
    rivals = _may_be_nearest(points, rivals, box)
    if len(rivals) <= LEAF_POINTS:
        return _leaf(blob, points, rivals)
    size, cut = _cut([_clamp(points[rival], box) for rival in rivals])
    low, high = box[size]
    boxes = [(*box[:size], half, *box[size + 1 :]) for half in ((low, cut), (cut + 1, high))]
    return blob.add(struct.pack("=HhII", size, cut, *(_node(blob, points, rivals, half) for half in boxes)))


def _leaf(blob: Blob, points: Sequence[Point], rivals: list[int]) -> int:
    filled = rivals + rivals[-1:] * (-len(rivals) % GROUP_POINTS)
    groups = [filled[start : start + GROUP_POINTS] for start in range(0, len(filled), GROUP_POINTS)]
    sizes = [points[rival][size] for group in groups for size in range(len(points[0])) for rival in group]
    log_sizes = blob.add(struct.pack(f"={len(sizes)}h", *sizes))
    return blob.words([blob.words(filled), log_sizes, len(groups)]) + LEAF_TAG


def _clamp(point: Point, box: Box) -> Point:
    return tuple(min(max(size, low), high) for size, (low, high) in zip(point, box, strict=True))


def _may_be_nearest(points: Sequence[Point], rivals: list[int], box: Box) -> list[int]:
    """Drops the rivals that, everywhere in the box, lose to one of those that are nearest to it."""

    def distance_to_box(rival: int) -> int:
        return sum(abs(a - b) for a, b in zip(points[rival], _clamp(points[rival], box), strict=True))

    strongest = sorted(rivals, key=distance_to_box)[:STRONGEST]
    return [rival for rival in rivals if not any(_always_beats(points, one, rival, box) for one in strongest)]


def _always_beats(points: Sequence[Point], one: int, other: int, box: Box) -> bool:
    # Along each size, `one` is at its greatest disadvantage at the end of the box on the other's side.
    disadvantage = 0
    for mine, theirs, (low, high) in zip(points[one], points[other], box, strict=True):
        end = high if theirs > mine else low
        disadvantage += abs(end - mine) - abs(end - theirs)
    return disadvantage < 0 or (disadvantage == 0 and one < other)


def _cut(clamped: list[Point]) -> tuple[int, int]:
    """Halfway between the two middle values of the size that has the most values."""
    values = [sorted(set(column)) for column in zip(*clamped, strict=True)]
    size = max(range(len(values)), key=lambda size: len(values[size]))
    middle = len(values[size]) // 2
    return size, (values[size][middle - 1] + values[size][middle]) // 2
