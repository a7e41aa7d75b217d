"""Blueprints that extend others."""

import copy
import csv
import json
import random
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from click.testing import CliRunner
from space.samples import BLUEPRINT, names, space_of

import kernelmill
from kernelmill import paths
from kernelmill.blueprint.load import load_blueprint
from kernelmill.cli.main import main
from kernelmill.errors import InputError
from kernelmill.space.model import Call
from kernelmill.space.serving.dispatch import build_table

HOOKED = Path(__file__).parent / "hooked"


def config_of(folder, operator, blueprint, keys=""):
    (folder / "child.yaml").write_text(blueprint)
    path = folder / "library.yaml"
    path.write_text(f"version: 1\noperators:\n  {operator}: {{blueprint: child.yaml, {keys}}}\n")
    return path


def extended_rows(folder, text, keys="", operator="rows"):
    (folder / "rows.yaml").write_text(BLUEPRINT)
    child = f"version: 1\noperator: {operator}\nextends: rows.yaml\n{text}"
    return space_of(config_of(folder, operator, child, keys)).operators[operator, "gfx942"]


def command(*words):
    result = CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


NEW_TILE = """\
version: 1
operator: gemm
extends: gemm
kernels:
  gemm:
    choices:
      tile:
        values:
          32x64x64: {m: 32, n: 64, k: 64}
"""


def test_a_new_gemm_tile_builds_verifies_and_can_win_a_tuning(tmp_path, build_library):
    only = "dtype == 'fp16' and a_layout == 'row' and b_layout == 'col' and not (pad_m or pad_n or pad_k)"
    choices = "{tile: [32x64x64, 64x64x64], stages: 2, warps: 4, warp_gemm: mfma_16x16x16_t, split_k: 1}"
    config = config_of(tmp_path, "gemm", NEW_TILE, f"choices: {choices}")
    problem = ("gemm", "-m=64", "-n=64", "-k=128", "-a_layout=R", "-b_layout=C")
    command(
        "profile", *problem, "--lib", build_library(config, only=only), "--all", "--csv", tmp_path / "a.csv"
    )
    with (tmp_path / "a.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert {(row["tile"], row["status"]) for row in rows} == {("32x64x64", "passed"), ("64x64x64", "passed")}

    # An emulator's times are noise, so the test says which tile was faster.
    with (tmp_path / "a.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(r | {"time_ms": 1 + (r["tile"] != "32x64x64"), "time_spread_ms": 0} for r in rows)
    command("tune", tmp_path / "a.csv", "-o", tmp_path / "table.yaml")
    config.write_text("version: 1\noperators: {gemm: {blueprint: child.yaml}}\ntuning: table.yaml\n")
    tuned = space_of(config, "emu-gfx942", only).operators["gemm", "emu-gfx942"]
    facts = {name: int(rows[0][f"fact.{name}"]) for name in tuned.blueprint.facts}
    (winner,) = build_table(tuned).select(
        Call({"dtype": "fp16", "a_layout": "row", "b_layout": "col"}, facts)
    )
    assert (winner["tile"], winner.default) == ("32x64x64", False)


@pytest.mark.parametrize("target", ["gfx942", "sm_90a"])
def test_a_new_trait_reaches_only_the_pipeline_that_takes_it(tmp_path, target):
    shutil.copytree(paths.BLUEPRINTS, tmp_path, dirs_exist_ok=True)
    child = (
        "version: 1\noperator: fmha_fwd\nextends: fmha_fwd.yaml\ntraits: {novel: [false, true]}\n"
        "kernels: {fmha_fwd: {traits: novel, pipelines: {portable: {takes: {novel: all}}}}}"
    )
    keys = "kernels: fmha_fwd, choices: all, traits: {dtype: fp16, hdim: 128, mode: group, bias: none}"
    instances = space_of(config_of(tmp_path, "fmha_fwd", child, keys), target).instances().values()
    pipelines = {novel: {i["pipeline"] for i in instances if i["novel"] == novel} for novel in (False, True)}
    assert pipelines[True] == {"portable"} < pipelines[False]


def test_a_variant_gets_its_hook_and_arguments_beside_the_operator_that_it_extends(tmp_path, build_library):
    (tmp_path / "weighted.h").write_text(
        "struct Weighted { template <class Added> KM_DEVICE static float at(int i, const Added& a) {\n"
        "  return i * static_cast<float*>(a.weights.data)[i * a.weights.strides[0]] + a.shifts[1]; } };\n"
    )
    child = (
        f"version: 1\noperator: weigh\nextends: {HOOKED / 'fill.yaml'}\n"
        "arguments: {weights: {input: 1}, shifts: {type: int32, count: 2}}\n"
        "hooks: {value: {header: weighted.h, type: Weighted}}\n"
    )
    config = config_of(tmp_path, "weigh", child)
    config.write_text(config.read_text() + f"  fill: {{blueprint: {HOOKED / 'fill.yaml'}}}\n")
    library = kernelmill.load(build_library(config))
    assert list(space_of(config).instances()) == ["fill_row", "weigh_row"]
    weights, down = np.linspace(1, 2, 128, dtype=np.float32)[::2], np.arange(63, -1, -1)
    assert np.array_equal(library.fill(np.empty(64, np.float32), "down"), down)
    weighted = library.weigh(np.empty(64, np.float32), "down", weights, [0, 7])
    np.testing.assert_allclose(weighted, down * weights[down] + 7, rtol=1e-6)


def test_values_are_added_and_narrowed_and_the_later_default_comes_first(tmp_path):
    space = extended_rows(
        tmp_path,
        "traits: {hdim: [80], dtype: {only: fp16}, mask: {only: true}, bias: {only: no},\n"
        "  pad_n: {only: true}}\n"
        "kernels: {rows: {choices: {block: [128], unroll: {values: [1, 2], label: 'u{}'}},\n"
        "  rules: {no_d32: {require: hdim > 32, because: it is slow}},\n"
        "  defaults: [{when: hdim == 80, use: {tile: large, block: 128, unroll: 2}}]}}",
    )
    ordered = sorted(space.instances, key=lambda instance: (instance.preferences[0].rank, instance.name))
    endings = ["d80_mask_no_pn_large_t128_u2", "d64_mask_no_pn_small_t64_u1", "d80_mask_no_pn_small_t64_u1"]
    assert [instance.name for instance in ordered] == [f"rows_fp16_{ending}" for ending in endings]


def test_a_rule_can_be_replaced_and_a_new_name_renames_the_kernels(tmp_path):
    text = "kernels: {rows: {rules: {bias_is_fp16: {require: true}}}}"
    assert "mine_bf16_d32_on_small_t64" in names(extended_rows(tmp_path, text, operator="mine"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kernels: {rows: {choices: {tile: {values: {huge: {m: 1}}}}}}", "child.yaml:4: unknown field 'm'"),
        ("kernels: {row: {choices: {block: [128]}}}", "child.yaml:4: key 'header' is missing"),
        ("traits: {hdim: {only: 48}}", "child.yaml:4: hdim has no value '48'"),
        ("traits: {bias: [true]}", "child.yaml:4: the values of bias mix kinds"),
        ("kernels: {rows: {rules: 3}}", "child.yaml:4: kernels.rows.rules should be a mapping"),
        ("kernels: {rows: {let: {block: 3}}}", "child.yaml:4: 'block' is already an axis"),
    ],
)
def test_a_fault_is_placed_in_the_file_that_has_it(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        extended_rows(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: gem", ":3: no shipped operator is named 'gem'; did you mean 'gemm'"),
        ("extends: child.yaml", ":3: extends goes round in a circle"),
        ("extends: [gemm]", ":3: extends should be"),
        (f"extends: {paths.LIBRARIES / 'full.yaml'}", ":3: .*is not a blueprint"),
        (f"extends: {HOOKED / 'fill.yaml'}\nhooks: {{valeu: {{type: X}}}}", ":4: .*did you mean 'value'"),
        (f"extends: {HOOKED / 'fill.yaml'}\nhooks: {{value: {{header: fill.h}}}}", ":4: .*has the same name"),
    ],
)
def test_a_wrong_extends_or_hook_is_explained(tmp_path, text, message):
    (tmp_path / "fill.h").touch()
    (tmp_path / "child.yaml").write_text(f"version: 1\noperator: mine\n{text}")
    with pytest.raises(InputError, match="child.yaml" + message):
        load_blueprint(tmp_path / "child.yaml")


def test_any_value_in_any_place_of_either_file_is_read_or_explained(tmp_path):
    parent = yaml.safe_load((HOOKED / "fill.yaml").read_text()) | {"traits": {"hdim": [32, 64]}}
    pipeline = {
        "needs": ["tma"],
        "takes": {"hdim": "all"},
        "choices": {"t": [2]},
        "defaults": [{"use": {"t": 2}}],
    }
    parent["kernels"]["fill_row"] |= {"traits": ["hdim"], "choices": {"t": [1]}, "pipelines": {"a": pipeline}}
    child = parent | {"operator": "mine", "extends": "parent.yaml", "host": None}

    def places(data):
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            yield data, key
            yield from places(value) if isinstance(value, list | dict) else ()

    rng, outcomes = random.Random(0), set()
    for _ in range(150):
        files = {"parent.yaml": copy.deepcopy(parent), "child.yaml": copy.deepcopy(child)}
        holder, key = rng.choice(list(places(rng.choice(list(files.values())))))
        holder[key] = rng.choice([None, 3, True, "x", [], ["x"], [[1]], {}, {"x": 1}, {"x": {"y": 2}}])
        for name, data in files.items():
            (tmp_path / name).write_text(json.dumps(data))
        try:
            outcomes.add(type(load_blueprint(tmp_path / "child.yaml")).__name__)
        except InputError as error:
            outcomes.add("explained" if re.search(r"(parent|child)\.yaml:1", str(error)) else str(error))
    assert outcomes == {"Blueprint", "explained"}
