"""Which measured shape a call takes."""

from kernelmill.space.serving.dispatch import distance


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
