"""Tuning tables and traces as a library config uses them."""

import json
import re

import pytest
from space.samples import names, rows_of, space_of, write

from kernelmill.errors import InputError, KernelmillError
from kernelmill.space.model import Call
from kernelmill.space.serving.coverage import lost_calls
from kernelmill.space.serving.dispatch import build_table
from kernelmill.space.tuning.sources import source_hash
from kernelmill.space.tuning.table import TuningTable, read_tuning_table, tuning_table_text

TRAITS = {"dtype": "fp16", "hdim": 32, "mask": False, "bias": "on"}
SMALL, LARGE = "rows_fp16_d32_on_small_t64", "rows_fp16_d32_on_large_t64"


def table_of(folder, winners, target="gfx942", **keys):
    space = rows_of(folder)
    source = source_hash(space.blueprint, space.blueprint.kernels["rows"], space.target)
    calls = [{"traits": TRAITS, "winners": [{"sizes": {"n": n}, "instance": i} for n, i in winners.items()]}]
    kernel = {"operator": "rows", "source": source, "calls": calls}
    return TuningTable.model_validate({"version": 1, "target": target, "kernels": {"rows": kernel | keys}})


def tuned(folder, *table, **keys):
    (folder / "table.yaml").write_text(tuning_table_text(table_of(folder, *table, **keys)))
    space = space_of(write(folder, top="tuning: table.yaml"))
    return space.operators["rows", "gfx942"], space.warnings


def pick(space, n):
    return build_table(space).select(Call(TRAITS, {"n": n, "d": 32}))[0].name


def test_a_table_reads_back_and_has_one_line_a_winner(tmp_path):
    table = table_of(tmp_path, {64: SMALL, 4096: LARGE})
    text = tuning_table_text(table)
    (tmp_path / "table.yaml").write_text(text)
    assert read_tuning_table(tmp_path / "table.yaml")[0] == table
    assert f"- {{sizes: {{n: 4096}}, instance: {LARGE}}}\n" in text
    assert tuning_table_text(table_of(tmp_path, {4096: LARGE, 64: SMALL})) == text


def test_a_winners_shapes_share_a_line_and_each_still_counts(tmp_path):
    space, _ = tuned(tmp_path, {4096: LARGE, 256: SMALL, 64: LARGE, 16384: SMALL})
    assert f"- {{sizes: {{n: [64, 4096]}}, instance: {LARGE}}}\n" in (tmp_path / "table.yaml").read_text()
    assert [pick(space, n) for n in (64, 256, 4096, 16384)] == [LARGE, SMALL, LARGE, SMALL]


def test_lines_run_along_the_size_that_was_swept():
    shapes = [{"b": b, "q": s, "k": s} for b in (1, 2) for s in (64, 128, 256)]
    calls = [{"winners": [{"sizes": shape, "instance": "x"} for shape in shapes]}]
    kernels = {"op": {"operator": "op", "source": "s0", "calls": calls}}
    text = tuning_table_text(TuningTable.model_validate({"version": 1, "target": "t", "kernels": kernels}))
    assert re.findall(r"sizes: {(.*?)}", text) == [f"b: [1, 2], q: {s}, k: {s}" for s in (64, 128, 256)]


@pytest.mark.parametrize(
    ("sizes", "message"),
    [("{n: []}", "must not be empty"), ("{n: [1, 2], d: [3, 4]}", "one list at most"), ("{n: -1}", "0")],
)
def test_a_bad_list_of_sizes_is_refused_with_its_line(tmp_path, sizes, message):
    text = tuning_table_text(table_of(tmp_path, {64: SMALL})).replace("{n: 64}", sizes)
    (tmp_path / "table.yaml").write_text(text)
    with pytest.raises(InputError, match=f"table.yaml:11: .*{message}"):
        read_tuning_table(tmp_path / "table.yaml")


def test_winners_are_built_padded_too_and_the_nearest_one_runs(tmp_path):
    space, warnings = tuned(tmp_path, {64: SMALL, 4096: LARGE})
    padded = "rows_fp16_d32_on_pn_large_t64"
    assert (set(names(space)) - set(names(rows_of(tmp_path))), warnings) == ({LARGE, padded}, [])
    assert [pick(space, n) for n in (256, 1024, 5001)] == [SMALL, LARGE, padded]


def test_a_stale_table_warns_and_every_call_is_still_served(tmp_path):
    space, warnings = tuned(tmp_path, {64: "rows_fp16_d32_on_huge_t64", 4096: LARGE}, source="s0")
    assert "measured on other source" in warnings[0]
    assert "table.yaml:11: instance rows_fp16_d32_on_huge_t64 is gone" in warnings[1]
    assert pick(space, 64) == LARGE


def test_an_emulators_table_does_not_tune_its_gpu(tmp_path):
    assert pick(tuned(tmp_path, {4096: LARGE}, "emu-gfx942")[0], 4096) == SMALL


def test_a_budget_keeps_its_instances_and_loses_no_call(tmp_path):
    space, _ = tuned(tmp_path, {4096: LARGE}, keep=[LARGE])
    assert (len(space.instances), pick(space, 4096)) == (4, LARGE)
    assert lost_calls(rows_of(tmp_path), space) == []


def trace(folder, *facts, tail=""):
    lines = [{"version": 1, "operator": "rows", "traits": TRAITS, "facts": each} for each in facts]
    (folder / "app.trace").write_text("\r\n\r\n".join(map(json.dumps, lines)) + tail, encoding="utf-8-sig")


def test_a_trace_builds_what_its_calls_use(tmp_path):
    trace(tmp_path, {"n": 64, "d": 32}, {"n": 64, "d": 32}, {"n": 64, "d": 70})
    assert names(rows_of(tmp_path, top="traces: app.trace\ntraced_sizes: exact")) == [SMALL]
    space = space_of(write(tmp_path, top="traces: app.trace"))
    assert list(space.instances()) == ["rows_fp16_d32_on_pn_small_t64", SMALL]
    assert "app.trace:5: no library of rows can serve" in space.warnings[0]


@pytest.mark.parametrize("operator", ["gemm", "contraction"])
def test_a_traced_product_is_served_at_lengths_that_tuning_leaves_out(tmp_path, operator):
    layouts = {f"{name}_layout": "packed" for name in ("a", "b0", "b1", "c")}
    layouts = layouts if operator == "contraction" else {"a_layout": "row", "b_layout": "col"}
    traits = {"dtype": "bf16", **layouts}
    facts = {"m": 256, "n": 256, "k": 64, "mappable": 1, "batch": 1, "columns": 256, "outputs": 65536}
    facts |= {"alignment": 16, "g": 1, "row_tiles": 2, "o": 64, "aligned": 1}
    line = {"version": 1, "operator": operator, "traits": traits, "facts": facts}
    (tmp_path / "app.trace").write_text(json.dumps(line))
    (tmp_path / "app.yaml").write_text("version: 1\nextends: full\ntraces: app.trace\n")
    table = build_table(space_of(tmp_path / "app.yaml").operators[operator, "gfx942"])
    later = {name: fact.min for name, fact in table.space.blueprint.facts.items()}
    assert table.select(Call(traits, later | facts | {"m": 200, "n": 200, "columns": 200, "outputs": 40000}))


def test_a_traced_call_that_the_config_leaves_out_stops_the_build(tmp_path):
    trace(tmp_path, {"n": 64, "d": 32})
    with pytest.raises(KernelmillError, match=r"app.trace:1: (?s:.*)Allow bias: on"):
        rows_of(tmp_path, "traits: {bias: no}", "traces: app.trace")


@pytest.mark.parametrize(
    ("facts", "tail", "message"),
    [({"n": 64, "d": 32}, '\n{"version":1,"oper', ":2: .*cut short"), ({"n": 64}, "", ":1: .*fact 'd'")],
)
def test_a_damaged_or_foreign_trace_names_its_line(tmp_path, facts, tail, message):
    trace(tmp_path, facts, tail=tail)
    with pytest.raises(InputError, match="app.trace" + message):
        rows_of(tmp_path, top="traces: app.trace")


def test_a_winner_that_where_excludes_is_not_built(tmp_path):
    (tmp_path / "table.yaml").write_text(tuning_table_text(table_of(tmp_path, {4096: LARGE})))
    assert pick(rows_of(tmp_path, "where: tile == 'small'", "tuning: table.yaml"), 4096) == SMALL


def test_a_misspelt_target_is_said(tmp_path):
    assert "did you mean 'gfx942'" in tuned(tmp_path, {4096: LARGE}, "gfx_942")[1][0]
