"""configs/tuning/sm_90a.yaml, and the shapes that it is made from."""

import itertools
import subprocess
import sys
from pathlib import Path

import pytest

from kernelmill.library.modules import operator_module
from kernelmill.profile.problem_files import read_problems
from kernelmill.profile.words import OptionSet
from kernelmill.space.config.load import load_config
from kernelmill.space.library import enumerate_library
from kernelmill.space.model import Call
from kernelmill.space.serving.dispatch import build_table
from kernelmill.space.serving.keys import key_of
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

    # A search for each of hundreds of shapes is slow, so the rest are read from the table.
    kernel = dispatch.kernels[norm]
    candidates = {
        point.sizes: point.candidates for point in kernel.tuned[key_of(kernel.kernel.keyed, traits)]
    }
    for winner in calls.winners:
        for shape in winner.shapes(["m", "n"]):
            first = kernel.instances[candidates[shape][0].instance]
            assert first.name.endswith(winner.instance.partition("pass")[2])


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    out = tmp_path_factory.mktemp("shapes")
    subprocess.run([sys.executable, SCRIPTS / "write_shapes.py", out], check=True)
    return out


def shapes(operator, *folders):
    module, found = operator_module(load_config("full").operators[operator].blueprint), set()
    defaults = {option.name: [option.default] for option in module.OPTIONS}
    for path in (path for folder in folders for path in folder.glob(f"{operator}*.yaml")):
        for sweep, _ in read_problems(path, OptionSet(operator, module.OPTIONS)):
            found |= set(itertools.product(*(defaults | sweep | {"prec": ["any"]}).values()))
    return found


@pytest.mark.parametrize("operator", [path.stem for path in sorted(SCRIPTS.glob("held_out/*.yaml"))])
def test_no_held_out_shape_is_tuned_on(operator, written):
    tuned = shapes(operator, SCRIPTS / "shapes", written / "shapes")
    held_out = shapes(operator, SCRIPTS / "held_out", written / "drawn")
    assert tuned and held_out and tuned.isdisjoint(held_out)
