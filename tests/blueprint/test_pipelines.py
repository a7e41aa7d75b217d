"""Declared pipelines: what one does not declare, it does not get."""

import pytest
from space.samples import BLUEPRINT, rows_of

from kernelmill.errors import InputError

PIPELINES = (
    BLUEPRINT[: BLUEPRINT.index("    defaults:")]
    + """\
      fits: {require: lds <= 1024, because: it must fit}
    pipelines:
      fast:
        header: fast.h
        needs: [tma]
        takes: {dtype: all, hdim: 64, pad_n: true}
        choices:
          tile: {values: {large: , huge: {n: 128}}}
          stages: {values: [2, 3], label: "s{}"}
        let: {lds: 3 * stages * tile.n}
        guards: {long: n >= 16}
        defaults: [{use: {tile: huge, block: 64, stages: 2}}]
      plain:
        label: ""
        takes: {dtype: all, hdim: all, mask: all, bias: all, pad_n: all}
        let: {lds: tile.n}
        defaults: [{use: {tile: small, block: 64}}]
"""
)


def instances_of(folder, target, pipeline, keys="choices: all"):
    space = rows_of(folder, keys, target=target, blueprint=PIPELINES)
    return [instance for instance in space.instances if instance["pipeline"] == pipeline]


def test_a_pipeline_has_its_own_traits_values_lets_guards_and_header(tmp_path):
    fast, plain = (instances_of(tmp_path, "sm_90a", name) for name in ("fast", "plain"))
    assert {(i["hdim"], i["mask"], i["bias"], i["pad_n"]) for i in fast} == {(64, False, "no", True)}
    assert {(i["tile"], i["stages"]) for i in fast} == {("large", 2), ("large", 3), ("huge", 2)}
    assert {(i["tile"], i["stages"]) for i in plain} == {("small", None), ("large", None)}
    assert {(i.header, *map(str, i.guard)) for i in fast} == {("fast.h", "n >= 16")}
    assert {(i.header, i.guard) for i in plain if i["pad_n"]} == {("rows.h", ())}


def test_the_earlier_pipelines_defaults_are_preferred(tmp_path):
    keys = "traits: {dtype: bf16, hdim: 64, mask: false, pad_n: true}"
    (fast,), (plain,) = (instances_of(tmp_path, "sm_90a", name, keys) for name in ("fast", "plain"))
    assert (fast.name, plain.name) == (
        "rows_bf16_d64_no_pn_fast_huge_t64_s2",
        "rows_bf16_d64_no_pn_small_t64",
    )
    assert fast.preferences < plain.preferences


@pytest.mark.parametrize("target", ["sm_80", "gfx942", "emu-sm_90a"])
def test_a_target_without_the_feature_lacks_the_pipeline(tmp_path, target):
    assert not instances_of(tmp_path, target, "fast") and instances_of(tmp_path, target, "plain")


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("needs: [tma]", "needs: [tmaa]", ":35: unknown feature 'tmaa'; did you mean 'tma'"),
        ("hdim: 64, pad", "hdmi: 64, pad", ":36: unknown trait of this kernel 'hdmi'"),
        ("hdim: 64, pad", "hdim: 48, pad", ":36: hdim has no value '48'"),
        ("{lds: tile.n}", "{lds: stages}", ":46: unknown name 'stages'"),
        ("large: ,", "large: {n: 8},", ":38: a value of tile has other fields"),
        (
            "{values: {large: , huge: {n: 128}}}",
            "[lagre]",
            ":38: tile has no value 'lagre'; did you mean 'large'",
        ),
        ("{use: {tile: small, block", "{use: {tile: huge, block", ":47: tile has no value 'huge'"),
        (", stages: 2}}", "}}", ":42: this default gives no value for 'stages'"),
        ("    header: rows.h\n", "", ":42: key 'header' is missing"),
    ],
)
def test_a_wrong_pipeline_gets_line_and_cause(tmp_path, right, wrong, message):
    assert right in PIPELINES
    with pytest.raises(InputError, match="rows.yaml" + message):
        rows_of(tmp_path, blueprint=PIPELINES.replace(right, wrong))
