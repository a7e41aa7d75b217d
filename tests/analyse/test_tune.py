"""`kernelmill tune` on made-up times."""

import itertools
import random

import numpy as np
import pytest
import yaml
from analyse.samples import row, rows_of, run, winners, write

from kernelmill.analyse.selection import best_columns, fewest_columns

TIMES = {64: {"a": 1.0, "b": 2.0, "c": 1.1}, 1024: {"a": 8.0, "b": 4.0, "c": 4.4}}


@pytest.fixture
def tune(tmp_path):
    return lambda rows, *words: run("tune", write(tmp_path / "rows.csv", rows), *words)


def test_each_shape_gets_its_fastest_and_the_gain_is_said(tune):
    code, table, said = tune(rows_of(TIMES))
    assert (code, winners(table)) == (0, {64: "op_fp16_a", 1024: "op_fp16_b"})
    assert said.splitlines()[-1].split() == ["op", "2", "70.7%", "50.0%", "100.0%", "100.0%"]


def test_a_second_kernels_noise_is_no_loss(tune):
    second = rows_of({64: {"a": 1.0, "b": 0.99}}, kernel="second")
    said = tune([*rows_of({64: {"a": 1.0, "b": 0.99}}), *second]).err
    assert said.splitlines()[-1].split() == ["op", "1", *["99.0%"] * 4]


def test_one_line_holds_all_shapes_of_one_winner(tune):
    table = tune(rows_of({n: {"a": 2.0, "b": 1.0} for n in (64, 256, 1024)})).out
    assert "- {sizes: {n: [64, 256, 1024]}, instance: op_fp16_b}" in table


def test_a_default_wins_a_tie_that_dispatchs_pick_is_not_in(tune):
    rows = [row(64, "a", 2.0), row(64, "b", 1.0), row(64, "c", 1.01, **{"run.default": 3})]
    assert winners(tune(rows).out) == winners(tune(rows, "--budget=1").out) == {64: "op_fp16_c"}
    assert winners(tune([*rows, row(64, "d", 1.015, **{"run.default": 2})]).out) == {64: "op_fp16_d"}


@pytest.mark.parametrize(
    "fault",
    [
        row(4096, "b", 0.1, status="incorrect"),
        row(1024, "b", None, pad=True, status="incorrect"),
        row(64, "b", None, status="failed"),
    ],
    ids=["elsewhere", "sibling", "crash"],
)
def test_the_fastest_cannot_win_if_it_is_ever_wrong(tune, fault):
    _, table, said = tune([*rows_of(TIMES), fault])
    assert winners(table)[1024] == "op_fp16_c"
    assert f"{fault['instance']}  {fault['status']}" in said


def test_an_unverified_row_cannot_win(tune):
    _, table, said = tune([*rows_of(TIMES), row(64, "d", 0.1, status="not_verified")])
    assert winners(table)[64] == "op_fp16_a"
    assert "left out: 1 row" in said
    code, _, said = tune(rows_of(TIMES, status="not_verified"))
    assert (code, "without -v=0" in said) == (1, True)


def test_an_instance_that_dispatch_could_not_reach_cannot_win(tune):
    assert winners(tune([*rows_of(TIMES), row(64, "b", 0.1, pad=True)]).out)[64] == "op_fp16_a"


def test_noise_and_the_order_of_rows_never_change_the_table(tune):
    draw, tables = random.Random(1), set()
    for _ in range(6):
        times = {64: dict.fromkeys("abc", 1.0), 1024: {"a": 2.0, "b": 1.0, "c": 1.0}}
        rows = [row(n, t, ms * draw.uniform(1, 1.019)) for n, own in times.items() for t, ms in own.items()]
        tables.add(tune(draw.sample(rows, len(rows))).out)
    assert [winners(table) for table in tables] == [{64: "op_fp16_a", 1024: "op_fp16_b"}]


def test_unsteady_repeats_widen_the_noise(tune):
    times = {64: {"a": 1.08, "b": 1.0}}
    assert winners(tune(rows_of(times)).out) == {64: "op_fp16_b"}
    assert winners(tune(rows_of(times, time_spread_ms=0.1)).out) == {64: "op_fp16_a"}
    assert winners(tune(rows_of(times), "--noise=10").out) == {64: "op_fp16_a"}


def test_shapes_that_dispatch_cannot_tell_apart_share_the_best_compromise(tune):
    times = {1025: {"a": 1.0, "b": 3.0, "c": 1.2}, 1030: {"a": 3.0, "b": 1.0, "c": 1.2}}
    assert winners(tune(rows_of(times)).out) == {1025: "op_fp16_c"}


def test_any_leaves_a_trait_out(tune):
    def traits(*words):
        table = tune([*rows_of(TIMES), *rows_of(TIMES, dtype="bf16")], *words).out
        return [calls["traits"] for calls in yaml.safe_load(table)["kernels"]["op"]["calls"]]

    assert traits() == [{"dtype": "bf16"}, {"dtype": "fp16"}]
    assert traits("--any=dtype") == traits("--any=op.dtype") == [{}]


def test_a_budget_keeps_what_loses_the_least_and_says_how_much(tune):
    _, table, said = tune(rows_of(TIMES), "--budget=1")
    assert yaml.safe_load(table)["kernels"]["op"]["keep"] == ["op_fp16_c"]
    assert "keeps 1 of 3 instances (the best set), and loses 0.5 ms, or 10.0%" in said
    table = tune(rows_of(TIMES), "--budget=3").out
    assert yaml.safe_load(table)["kernels"]["op"]["keep"] == ["op_fp16_a", "op_fp16_b"]


def test_the_budgets_set_is_the_best_of_all_sets():
    draw = np.random.default_rng(3)
    for _ in range(40):
        costs = np.where(draw.random((9, 8)) < 0.25, np.inf, draw.random((9, 8)))
        costs[:, 0] = np.minimum(costs[:, 0], 2)
        columns, exact = best_columns(costs, 3, fewest_columns(costs))
        least = min(costs[:, each].min(axis=1).sum() for each in itertools.combinations(range(8), 3))
        assert (exact, costs[:, columns].min(axis=1).sum()) == (True, pytest.approx(least))


EMULATED = {"target": "emu-sm_90a", "emulated": True}


@pytest.mark.parametrize(
    ("more", "words", "message"),
    [
        (rows_of(TIMES, **EMULATED), [], "emu-sm_90a, sm_90a; give --target"),
        (rows_of(TIMES, emulated=True), [], "rows.csv:8: an emulator's row cannot tune sm_90a"),
        (rows_of(TIMES, device="GPU 2"), [], "name one with --device"),
        (rows_of(TIMES, source_hash="s2"), [], "rows.csv:8: op was measured on other source"),
        (rows_of(TIMES, dtype="bf16"), ["--budget=1"], "the measured problems need 2 instances"),
        ([], ["--any=dtpye"], "did you mean 'dtype'"),
        ([], ["--noise=nan"], "from 0 to 100"),
    ],
    ids=["targets", "disguised", "devices", "sources", "budget", "any", "noise"],
)
def test_rows_that_cannot_make_one_table_are_refused(tune, more, words, message):
    code, table, said = tune([*rows_of(TIMES), *more], *words)
    assert (code, table) == (2, "")
    assert message in said


def test_emulator_rows_tune_the_emulator_alone(tune):
    rows = rows_of({64: {"a": 2.0, "c": 1.0}}, **EMULATED)
    assert yaml.safe_load(tune(rows).out)["target"] == "emu-sm_90a"
    assert "cannot tune sm_90a" in tune(rows, "--target=sm_90a").err
    assert winners(tune([*rows, *rows_of(TIMES)], "--target=sm_90a").out)[64] == "op_fp16_a"


def test_out_replaces_only_a_table_of_the_same_target(tune, tmp_path):
    assert [tune(rows_of(TIMES), "--out", tmp_path).code for _ in range(2)] == [0, 0]
    table = tmp_path / "sm_90a.yaml"
    before = table.read_text()
    assert "tunes sm_90a" in tune(rows_of(TIMES, **EMULATED), "--out", table).err
    assert "is not a tuning table" in tune(rows_of(TIMES), "--out", tmp_path / "rows.csv").err
    assert table.read_text() == before
