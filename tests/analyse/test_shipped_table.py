"""configs/tuning/sm_90a.yaml, and the shapes that it is made from."""

from pathlib import Path

import pytest

from kernelmill.space.config.load import load_config
from kernelmill.space.library import enumerate_library
from kernelmill.space.model import Call
from kernelmill.space.serving.dispatch import build_table
from kernelmill.space.tuning.table import read_tuning_table

SCRIPTS = Path(__file__).parents[2] / "scripts" / "tuning"


def test_it_names_nothing_that_is_gone():
    warnings = enumerate_library(load_config(SCRIPTS / "tuned.yaml"), ["sm_90a"]).warnings
    assert [warning for warning in warnings if "measured on other source" not in warning] == []


@pytest.mark.parametrize("dtype", ["bf16", "fp16"])
def test_full_runs_each_norm_winner_in_both_types(dtype):
    config, norm = load_config("full"), "add_rmsnorm2d_rdquant"
    space = enumerate_library(config, ["sm_90a"], f"operator == '{norm}' and dtype == '{dtype}'")
    dispatch = build_table(space.operators[norm, "sm_90a"])
    (calls,) = read_tuning_table(*config.tuning)[0].kernels[norm].calls
    traits = {"dtype": dtype, "quant": "int8", "save_x": True}
    for winner in {line.instance: line for line in calls.winners}.values():
        m, n = next(winner.shapes(["m", "n"]))
        (pick,) = dispatch.select(Call(traits, {"m": m, "n": n, "alignment": 8}))
        assert pick.name.endswith(winner.instance.partition("pass")[2])
