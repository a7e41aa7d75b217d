"""Which measured shape a call takes."""

import itertools

from kernelmill.render.neighbours import _always_beats
from kernelmill.space.serving.dispatch import distance, gap


def nearest(measured, size):
    return min(measured, key=lambda each: distance([each], [size]))


def test_on_a_fine_grid_a_call_takes_the_next_size_up_and_on_a_coarse_one_the_nearest():
    fine, coarse = [1024, 1280, 1536, 1792, 2048], [64, 1024, 4096]
    assert [nearest(fine, size) for size in (1, 1024, 1025, 1280, 1281, 9999)] == [
        1024,
        1024,
        1280,
        1280,
        1536,
        2048,
    ]
    assert [nearest(coarse, size) for size in (0, 200, 300, 1700, 2100)] == [64, 64, 1024, 1024, 4096]


def test_a_shape_is_dropped_from_a_box_just_when_it_loses_everywhere_in_it():
    for one, other, low, width, lead in itertools.product(
        range(7), range(7), range(7), range(4), range(-9, 10)
    ):
        loses = all(gap(one, size) + lead <= gap(other, size) for size in range(low, low + width + 1))
        assert _always_beats([(one, 10 + lead), (other, 10)], 0, 1, ((low, low + width), (0, 0))) == loses
