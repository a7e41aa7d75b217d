"""A problem's inputs."""

import numpy as np
import pytest

from kernelmill.profile import Maker, Sampler
from kernelmill.space.load import load_config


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
