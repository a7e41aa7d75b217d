"""configs/tuning/sm_90a.yaml, and the shapes that it is made from."""

from pathlib import Path

import pytest

from kernelmill.space.config.load import load_config
from kernelmill.space.library import enumerate_library
from kernelmill.space.model import Call
from kernelmill.space.serving.dispatch import build_table

SCRIPTS = Path(__file__).parents[2] / "scripts" / "tuning"


def test_it_names_nothing_that_is_gone():
    warnings = enumerate_library(load_config(SCRIPTS / "tuned.yaml"), ["sm_90a"]).warnings
    assert [warning for warning in warnings if "measured on other source" not in warning] == []


@pytest.fixture(scope="module")
def gemm():
    space = enumerate_library(load_config("full"), ["sm_90a"], "operator == 'gemm'")
    return build_table(space.operators["gemm", "sm_90a"])


def product(dtype, a_layout, m, n, k):
    sizes = {"batch": 1, "m": m, "n": n, "columns": n, "k": k, "outputs": m * n}
    traits = {"dtype": dtype, "a_layout": a_layout, "b_layout": "col"}
    return Call(traits, sizes | {"alignment": 16, "mappable": 1, "near_rows": 1})


@pytest.mark.parametrize("dtype", ["bf16", "fp16", "fp8_bf8"])
def test_its_fit_holds_for_types_that_were_not_measured(gemm, dtype):
    ((_, rivals),) = gemm.contests(product(dtype, "row", 4096, 4096, 4096))
    assert len(rivals) > 4 and all(rival.factors for rival in rivals)


def test_its_fit_leaves_alone_the_calls_that_wgmma_does_not_take(gemm):
    """Of the fit's instances only the one for few rows serves these."""
    (pick,) = gemm.select(product("fp8", "col", 4096, 4096, 4096))
    assert pick["tile"] == "128x128x64"
