"""A problem's inputs."""

import numpy as np
import pytest

from kernelmill.library.device import DeviceMemory
from kernelmill.profile import Maker, Sampler
from kernelmill.profile.describe import open_problems
from kernelmill.profile.maker import PERIOD, span_of
from kernelmill.profile.running.images import image_of, upload
from kernelmill.space.config.load import load_config


@pytest.fixture(scope="module")
def make():
    blueprint = load_config("full").operators["gemm"].blueprint
    return Maker(blueprint, blueprint.targets["sm_90a"], "nf", 1, Sampler(everything=False))


@pytest.mark.parametrize("order", [None, (0, 1, 2), (1, 2, 0)])
@pytest.mark.parametrize("shape", [(3, 40, 50), (3, 400, 500)])
def test_every_element_is_random_in_any_order(make, shape, order):
    values = make.random(shape, "bf16", order).astype(float)
    assert np.count_nonzero(values) > 0.999 * values.size
    assert values.std(axis=(1, 2)) == pytest.approx([1, 1, 1], abs=0.1)


@pytest.mark.parametrize(("target", "has_subnormals"), [("gfx90a", False), ("gfx942", True)])
def test_a_matrix_unit_that_flushes_subnormals_gets_none(target, has_subnormals):
    blueprint = load_config("full").operators["gemm"].blueprint
    make = Maker(blueprint, blueprint.targets[target], "nf", 1, Sampler(everything=False))
    sizes = np.abs(make.random((PERIOD,), "fp16"))
    assert ((sizes > 0) & (sizes < 2**-14)).any() == has_subnormals


@pytest.mark.parametrize("changed", [False, True])
def test_an_input_reaches_the_device_whole_and_travels_as_one_period(make, twice, changed):
    problems = open_problems(twice, "twice", None)
    memory = DeviceMemory(problems.operator.library.native, problems.target)
    array = make.random((1500, 1001), "fp16")[1:, :900]
    array[-1, -1] += changed
    image = image_of(array, problems.target, with_contents=True)
    device, back = upload(image, memory), np.empty_like(span_of(array))
    memory.copy(back.ctypes.data, device.pointer, device.span)
    memory.free()
    assert np.array_equal(back, span_of(array))
    assert (device.strides, device.pointer % 256) == ((1001, 1), 2002 % 256)
    assert len(image.period) == (len(back) if changed else 2 * PERIOD)
