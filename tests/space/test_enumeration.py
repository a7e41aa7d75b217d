"""Which instances a config gives."""

import itertools
import json
import random
import resource
import subprocess
import sys

import pytest
from space.samples import BLUEPRINT, names, rows_of, space_of, write

from kernelmill.errors import InputError
from kernelmill.space.config.load import load_config
from kernelmill.space.enumeration.rejections import count_rejections


def wide_blueprint(axes, values, rules):
    choices = {f"x{i}": {"values": list(range(values)), "label": "{}"} for i in range(axes)}
    named = {f"rule{i}": {"require": rule, "because": "so"} for i, rule in enumerate(rules)}
    kernel = {"header": "rows.h", "type": "Rows", "choices": choices, "rules": named}
    return json.dumps({"version": 1, "operator": "rows", "kernels": {"rows": kernel}})


@pytest.mark.parametrize("seed", range(8))
def test_instances_and_rejections_match_brute_force(tmp_path, seed):
    rng = random.Random(seed)
    forms = ["x{} <= x{} + x{}", "(x{} * x{} + x{}) % 3 != 1", "x{} != x{} or x{} == 0"]
    rules = [rng.choice(forms).format(*rng.sample(range(5), 3)) for _ in range(4)]
    space = space_of(write(tmp_path, blueprint=wide_blueprint(5, 4, rules)))
    rows, rejected = list(itertools.product(range(4), repeat=5)), []
    for rule in (compile(rule, "rule", "eval") for rule in rules):
        passed = [row for row in rows if eval(rule, {f"x{i}": value for i, value in enumerate(row)})]
        rejected.append(len(rows) - len(passed))
        rows = passed
    assert [instance.values for instance in space.instances().values()] == rows
    total, counts = count_rejections(
        space.config, space.blueprints["rows"].kernels["rows"], space.targets[0], []
    )
    assert (total, [count for _, count in counts]) == (4**5, rejected)


def plan_in_a_gigabyte(config):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))

    command = [sys.executable, "-m", "kernelmill", "plan", config, "--target", "gfx942", "--json"]
    return subprocess.run(command, preexec_fn=cap, capture_output=True, text=True, timeout=120)


def test_a_billion_combinations_that_one_wide_rule_cuts_are_planned(tmp_path):
    rule = " + ".join(f"x{i}" for i in range(9)) + " <= 5"
    finished = plan_in_a_gigabyte(write(tmp_path, blueprint=wide_blueprint(9, 10, [rule])))
    assert finished.returncode == 0, finished.stderr
    operator = json.loads(finished.stdout)["operators"][0]
    assert (operator["combinations"], operator["instances"]) == (10**9, 2002)  # 14 choose 5


def test_a_space_past_the_limit_is_refused_with_its_count(tmp_path):
    finished = plan_in_a_gigabyte(write(tmp_path, blueprint=wide_blueprint(9, 10, ["x0 != x1"])))
    assert finished.returncode == 2
    assert "900,000,000 instances" in finished.stderr


def test_the_limit_is_adjustable(tmp_path):
    assert len(rows_of(tmp_path, top="max_instances: 24").instances) == 24
    with pytest.raises(InputError, match="24 instances"):
        rows_of(tmp_path, top="max_instances: 23")


def test_default_all_and_named_choices(tmp_path):
    def choices(text, target="sm_80"):
        return {(i["tile"], i["block"]) for i in rows_of(tmp_path, text, target=target).instances}

    assert choices("") == {("small", 64)}
    assert len(choices("choices: all")) == 4
    assert choices("choices: all", "gfx942") == {("small", 64), ("large", 64)}
    assert choices("choices: {tile: LARGE}") == {("large", 32), ("large", 64)}


def test_subsets_are_a_union_and_instances_can_be_named(tmp_path):
    text = "traits: {hdim: 32, mask: false, pad_n: true}\n"
    text += "subsets: [{traits: {dtype: bf16}}, {where: bias == 'on'}]"
    assert names(rows_of(tmp_path, text)) == [
        "rows_bf16_d32_no_pn_small_t64",
        "rows_fp16_d32_on_pn_small_t64",
    ]
    assert names(rows_of(tmp_path, "instances: rows_fp16_d64_on_large_t64")) == ["rows_fp16_d64_on_large_t64"]


def test_an_absent_axis_has_no_value_and_no_label(tmp_path):
    blueprint = BLUEPRINT.replace('label: "t{}"', 'label: "t{}", when: "tile == \'small\'"')
    space = rows_of(tmp_path, "choices: all", blueprint=blueprint, only="block == 64 and mask and not pad_n")
    assert {(i["tile"], i["block"]) for i in space.instances} == {("small", 64), ("large", None)}
    assert "rows_fp16_d32_mask_on_large" in names(space)


def test_extends_merges_traits_and_roles_and_replaces_the_rest(tmp_path):
    write(tmp_path, "traits: {dtype: fp16, hdim: 32}\nroles: {fp16: {acc: fp16}}", "prefix: base\nname: one")
    (tmp_path / "sub").mkdir()
    child = tmp_path / "sub" / "child.yaml"
    child.write_text("version: 1\nextends: ../mine.yaml\nname: two\noperators: {rows: {traits: {hdim: 64}}}")
    space = space_of(child)
    assert (space.config.name, space.config.prefix) == ("two", "base")
    assert {(i["dtype"], i["hdim"], i.record("dtype")["acc"]) for _, i in space.builds()} == {
        ("fp16", 64, "fp16")
    }
    assert {child, tmp_path / "mine.yaml", tmp_path / "rows.yaml"} <= set(space.config.sources)


@pytest.mark.parametrize(
    ("operator", "top", "message"),
    [
        ("traits: {dtpe: fp16}", "", ":5: unknown trait 'dtpe'; did you mean 'dtype'"),
        ("traits: {hdim: [32, 96]}", "", ":5: hdim has no value '96'; expected one of 32, 64"),
        ("traits: {tile: small}", "", ":5: 'tile' is a choice"),
        ("choices: al", "", ":5: .*default, all or a mapping"),
        ("where: hdim == 32 and maks", "", ":5: unknown name 'maks'; did you mean 'mask'"),
        ("where: hdim in [32, 96]", "", ":5: hdim has no value '96'; expected one of 32, 64"),
        ("", "  mine:\n    blueprint: .", ":7: .* is not a file"),
        ("", "  mine:\n    blueprint: rows.yml", ":7: .* does not exist; did you mean 'rows.yaml'"),
        ("", "  mine:\n    blueprint: " + "n" * 300, ":7: .*too long"),
        ("traits:\n  dtype: bf16\n  bias: on", "", ":7: no instance of rows is left on gfx942: `bias`"),
        ("roles: {fp16: {ac: fp16}}", "", ":5: unknown field 'ac'; did you mean 'acc'"),
        ("instances: [rows_fp16]", "", ":5: no instance on gfx942 is named 'rows_fp16'"),
        ("must_serve: {where: n * d > 4}", "", ":5: a domain tests facts only as"),
        ("", "targets: [gfx924]", ":6: unknown target 'gfx924'; did you mean 'gfx942'"),
        ("", "  fmha_bdw:", ":6: unknown operator 'fmha_bdw'.*did you mean 'fmha_bwd'"),
        ("", "extends: mine.yaml", ":6: extends goes round in a circle"),
        ("", "extends: ful", ":6: .*did you mean 'full'"),
        ("", "tuning: row.yaml", ":6: .*row.yaml does not exist; did you mean 'rows.yaml'"),
        ("", "resources: {spill: {max: 0}}", ":6: .*did you mean 'spill_bytes'"),
    ],
)
def test_a_wrong_config_gets_line_cause_and_suggestion(tmp_path, operator, top, message):
    with pytest.raises(InputError, match="mine.yaml" + message):
        rows_of(tmp_path, operator, top)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("label: pn", 'label: ""', ":14: two instances are named .*pad_n=false.*pad_n=true"),
        ("label: pn", "label: " + "p" * 190, ":16: .*characters"),
        ("n % tile.n == 0", "n % tile.n == 1", ":14: .*does not reduce"),
        ("block % target.wave_size", "64 % (hdim - 32)", ":26: division by zero"),
        ("block % target.wave_size == 0", "block > 64", ":26: no instance of rows .*rule whole_waves"),
    ],
)
def test_faults_that_only_enumeration_shows(tmp_path, right, wrong, message):
    with pytest.raises(InputError, match="rows.yaml" + message):
        rows_of(tmp_path, blueprint=BLUEPRINT.replace(right, wrong))


def test_only_does_not_exclude_a_kernel_that_lacks_the_axis():
    def found(only):
        return {(i.kernel.operator, i["dtype"]) for _, i in space_of("quickstart", only=only).builds()}

    assert ("add_rmsnorm2d_rdquant", "fp16") in (both := found("hdim == 64 and dtype == 'fp16'"))
    assert {dtype for _, dtype in both} == {"fp16"}
    assert ("add_rmsnorm2d_rdquant", "bf16") in found("not (hdim == 64)")
    with pytest.raises(InputError, match=r"--only: .*did you mean 'fmha_fwd'"):
        found("operator == 'fmha_fw'")
    with pytest.raises(InputError, match="--only: no instance is left"):
        found("operator == 'fmha_fwd' and mode == 'group'")


def test_a_missing_config_suggests_a_shipped_one():
    with pytest.raises(InputError, match="did you mean 'quickstart'"):
        load_config("quikstart")
