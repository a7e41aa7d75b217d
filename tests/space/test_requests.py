"""Values built on request, and files that were written before a blueprint gained them."""

import json

import pytest
from space.samples import BLUEPRINT, names, rows_of, space_of, stored, write

from kernelmill.errors import InputError, KernelmillError
from kernelmill.space.explain import explain
from kernelmill.space.model import Call
from kernelmill.space.serving.dispatch import build_table

# A later version of the blueprint, with a new trait, value, choice and fact.
LATER = (
    BLUEPRINT.replace("values: [32, 64], fits", "values: [32, 48, 64], on_request: 48, fits")
    .replace(
        "  bias: [", "  cap: {values: [false, true], serves: {true: [false]}, on_request: true}\n  bias: ["
    )
    .replace("mask, bias, pad_n]", "mask, cap, bias, pad_n]")
    .replace("    rules:", "      unroll: {values: [1, 2], on_request: 2, label: {1: '', 2: u2}}\n    rules:")
    .replace("traits:\n  dtype", "  near: {values: [0, 1]}\ntraits:\n  dtype")
    .replace(
        "    defaults:",
        "      cap_is_padded: {require: pad_n or not cap, because: it is rare}\n    defaults:",
    )
)
OLD_TRAITS = {"dtype": "fp16", "mask": False, "bias": "no"}


def call(n=64, d=64, cap=False, near=1):
    return Call(OLD_TRAITS | {"cap": cap}, {"n": n, "d": d, "near": near})


@pytest.mark.parametrize(
    "keys",
    [
        "",
        "choices: all",
        "choices: {tile: large}",
        "where: hdim != 32",
        "smallest: {keep: [hdim]}",
        "must_serve: {traits: {dtype: fp16, hdim: 64}}\nsmallest: true",
        "traits: {pad_n: false}\nmust_serve: {traits: {dtype: fp16}, where: n % 16 == 0}",
    ],
)
def test_an_earlier_config_builds_what_it_did(tmp_path, keys):
    assert names(rows_of(tmp_path, keys, blueprint=LATER)) == names(rows_of(tmp_path, keys))


@pytest.mark.parametrize(
    ("keys", "top", "built"),
    [
        ("", "request: true", {"cap", "d48", "u2"}),
        ("request: false", "request: true", set()),
        ("request: [cap, unroll]", "", {"cap", "u2"}),
        ("traits: {hdim: [48, 64]}", "", {"d48"}),
        ("subsets: [{}, {request: cap}]", "", {"cap"}),
    ],
)
def test_a_config_gets_what_it_requests_or_names(tmp_path, keys, top, built):
    found = names(rows_of(tmp_path, f"{keys}\nchoices: all", top, blueprint=LATER))
    assert {word for name in found for word in name.split("_")} & {"cap", "d48", "u2"} == built


def test_a_miss_says_what_to_request(tmp_path):
    snapshot = stored(space_of(write(tmp_path, blueprint=LATER)), tmp_path / "out")
    assert "cap=true is built on request: add `request: [cap]` there (+" in explain(
        snapshot, "rows", "gfx942", call(cap=True)
    )
    with pytest.raises(InputError, match="did you mean 'cap'"):
        rows_of(tmp_path, "request: capp", blueprint=LATER)
    with pytest.raises(InputError, match=r"first value .* cannot be on request"):
        rows_of(tmp_path, blueprint=LATER.replace("on_request: true", "on_request: false"))


def test_a_domain_holds_a_value_on_request_only_if_it_names_it(tmp_path):
    keys = "traits: {pad_n: false}\nmust_serve: {traits: {dtype: fp16%s}, where: n %% 16 == 0}"
    assert rows_of(tmp_path, keys % "", "request: true", blueprint=LATER).instances
    with pytest.raises(KernelmillError, match="cap=true"):
        rows_of(tmp_path, keys % ", cap: true", "request: true", blueprint=LATER)


def test_the_smallest_set_keeps_plain_calls_off_a_requested_feature(tmp_path):
    table = build_table(rows_of(tmp_path, "smallest: true", "request: true", blueprint=LATER))
    assert [table.select(call(cap=cap))[0]["cap"] for cap in (False, True)] == [False, True]


def test_an_earlier_tuning_table_tunes_the_same_calls(tmp_path):
    winners = [{"sizes": {"n": 64}, "instance": "rows_fp16_d64_no_large_t64"}]
    kernel = {
        "operator": "rows",
        "source": "s0",
        "calls": [{"traits": OLD_TRAITS | {"hdim": 64}, "winners": winners}],
    }
    (tmp_path / "table.yaml").write_text(
        json.dumps({"version": 1, "target": "gfx942", "kernels": {"rows": kernel}})
    )
    table = build_table(rows_of(tmp_path, "request: cap", "tuning: table.yaml", blueprint=LATER))
    picks = [table.select(one)[0]["tile"] for one in (call(), call(d=40), call(cap=True), call(d=32))]
    assert picks == ["large", "large", "small", "small"]


def traced(folder, sizes, blueprint=LATER):
    line = {"version": 1, "operator": "rows", "traits": OLD_TRAITS, "facts": {"n": 64, "d": 40}}
    (folder / "app.trace").write_text(json.dumps(line))
    return rows_of(folder, "request: cap", f"traces: app.trace\ntraced_sizes: {sizes}", blueprint=blueprint)


def test_an_earlier_trace_is_served_whatever_a_new_fact_turns_out_to_be(tmp_path):
    guarded = LATER.replace("    rules:", "    guards: {near: tile == 'small' or near == 1}\n    rules:")
    guarded = guarded.replace("    defaults:\n", "    defaults:\n      - use: {tile: large, block: 64}\n")
    space = traced(tmp_path, "exact", guarded)
    assert names(space) == ["rows_fp16_d64_no_large_t64", "rows_fp16_d64_no_small_t64"]


def test_traced_sizes_all_builds_what_any_size_would_launch(tmp_path):
    blueprint = LATER.replace(
        "    defaults:\n", "    defaults:\n      - {use: {tile: large, block: 64}, prefer: n > 999}\n"
    )
    whole = build_table(rows_of(tmp_path, "request: cap", blueprint=blueprint))
    launched = {whole.select(call(n, 40))[0].name for n in range(1, 1100)}
    assert set(names(traced(tmp_path, "all", blueprint))) == launched and len(launched) == 4
