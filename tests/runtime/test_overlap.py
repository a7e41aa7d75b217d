"""runtime/overlap.h against NumPy's exact answer, and runtime/long_grids.h."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

from kernelmill import paths


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    library = tmp_path_factory.mktemp("overlap") / "probe.so"
    source, includes = (
        Path(__file__).with_name("overlap_probe.cpp"),
        [f"-I{paths.RUNTIME}", f"-I{paths.INCLUDE}"],
    )
    subprocess.run(["c++", "-std=c++17", "-shared", "-fPIC", *includes, source, "-o", library], check=True)
    return ctypes.CDLL(str(library))


def described(array):
    numbers = [array.ctypes.data, array.itemsize, array.ndim, *array.shape]
    return (ctypes.c_int64 * 32)(*numbers, *(step // array.itemsize for step in array.strides))


def test_nothing_that_overlaps_passes(probe):
    random, memory, passed_interleaved = np.random.default_rng(0), np.zeros(4096, np.uint8), 0

    def view():
        typed, rank = memory[2048:].view(random.choice(["u1", "u2", "u4"])), random.integers(1, 4)
        strides = random.choice([0, 1, 2, 3, 4, 8, 12, 24, -1, -4, -12], rank) * typed.itemsize
        return as_strided(typed[random.integers(16) :], random.integers(4, size=rank), strides)

    for _ in range(3000):
        one, other = view(), view()
        if not probe.may_overlap(described(one), described(other)):
            assert not np.shares_memory(one, other)
            passed_interleaved += np.may_share_memory(one, other)
        offsets = np.tensordot(one.strides, np.indices(one.shape), 1)
        assert probe.may_overlap_itself(described(one)) or len(np.unique(offsets)) == one.size
    assert passed_interleaved > 20


@pytest.mark.parametrize("outer", [(2, 5), (1, 5), (2, 1)])
def test_the_parts_of_a_packed_tensor_pass(probe, outer):
    packed, grouped = np.zeros((*outer, 3, 4, 8), np.float16), np.zeros((*outer, 6 + 2 + 2, 8), np.float16)
    for parts in (np.unstack(packed, axis=2), np.split(grouped, [6, 8], axis=2), np.split(packed, 2, axis=4)):
        views = [described(part.swapaxes(1, 2)[::-1]) for part in parts]
        for one in views:
            assert not probe.may_overlap_itself(one)
            assert [probe.may_overlap(one, other) for other in views] == [other is one for other in views]


@pytest.mark.parametrize("threads", [64, 384, 512, 1024])
def test_a_long_grid_goes_in_pieces_that_amd_takes(probe, threads):
    pieces = np.zeros((1000, 2), np.int64)
    count = probe.launch_pieces(threads, 2**31 - 1, ctypes.c_void_p(pieces.ctypes.data))
    firsts, blocks = pieces[:count].T
    assert [*firsts, 2**31 - 1] == [0, *np.cumsum(blocks)]
    assert blocks.max() * threads < 2**32
