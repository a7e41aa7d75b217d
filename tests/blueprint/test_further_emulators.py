"""The emulators of the targets whose products differ from those of the target that they are `like`."""

import numpy as np
import pytest

import kernelmill

TARGETS = ("emu-gfx908", "emu-gfx1030")
CONFIG = """\
version: 1
operators:
  gemm: {traits: {dtype: fp16, a_layout: row, b_layout: col}, smallest: true}
"""


@pytest.fixture(scope="module")
def folder(build_library, tmp_path_factory):
    (config := tmp_path_factory.mktemp("further") / "library.yaml").write_text(CONFIG)
    return build_library(config, ";".join(TARGETS))


@pytest.mark.parametrize("target", TARGETS)
def test_a_product_of_small_integers_is_exact(folder, target):
    a, b = np.random.default_rng(0).integers(-3, 4, (2, 70, 45))
    c = kernelmill.load(folder, target).gemm(a.astype(np.float16), b.astype(np.float16).T)
    np.testing.assert_array_equal(c, a @ b.T)
