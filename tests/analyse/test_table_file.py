"""`kernelmill tune --out` on a table that exists."""

import pytest
import yaml
from analyse.samples import row, rows_of, run, winners, write

A, B, C = (f"op_fp16_{tile}" for tile in "abc")


@pytest.fixture
def table(tmp_path):
    return tmp_path / "table.yaml"


@pytest.fixture
def tune(tmp_path, table):
    return lambda rows, *words: run("tune", write(tmp_path / "rows.csv", rows), "--out", table, *words)


def won_by(tile, *sizes, **changes):
    return rows_of({n: {"a": 2.0, tile: 1.0} for n in sizes}, **changes)


def kernel(table):
    return yaml.safe_load(table.read_text())["kernels"]["op"]


def test_other_operators_traits_and_shapes_stay_and_so_do_comments(tune, table):
    tune(won_by("b", 64, 256, 4096))
    table.write_text(f"# for the chat model\n{table.read_text()}")
    tune(won_by("c", 64, operator="norm", kernel="norm"))
    tune(won_by("c", 32, dtype="bf16"))
    said = tune(won_by("c", 255, 8192)).out  # dispatch cannot tell 255 from 256
    assert winners(table.read_text()) == {32: "op_bf16_c", 64: B, 255: C, 4096: B, 8192: C}
    assert winners(table.read_text(), "norm") == {64: C}
    assert table.read_text().startswith("# for the chat model\nversion: 1\n")
    assert "Kept from the table: 3 winners of op." in said
    tune(won_by("b", 1), "--overwrite")
    assert list(yaml.safe_load(table.read_text())["kernels"]) == ["op"]


def test_the_same_rows_again_change_nothing(tune, table):
    tune(won_by("b", 64, 256), "--budget=1")
    before = table.read_text()
    tune(won_by("b", 64, 256), "--budget=1")
    assert table.read_text() == before


def test_a_winner_for_any_dtype_replaces_those_for_one(tune, table):
    tune(won_by("b", 64))
    tune(won_by("c", 64), "--any=dtype")
    assert [calls["traits"] for calls in kernel(table)["calls"]] == [{}]


def test_a_winner_that_has_proved_wrong_goes(tune, table):
    tune(won_by("b", 64))
    tune([*won_by("c", 256), row(256, "b", None, status="incorrect")])
    assert winners(table.read_text()) == {256: C}


def test_the_source_is_the_old_one_until_every_winner_is_measured_again(tune, table):
    tune(won_by("b", 64, 256))
    assert "1 of them from other source" in tune(won_by("b", 64, source_hash="s2")).out
    assert kernel(table)["source"] == "s1"
    tune(won_by("b", 256, source_hash="s2"))
    assert (kernel(table)["source"], table.read_text().count("source")) == ("s2", 1)


def test_a_budget_keeps_the_winners_of_both_runs(tune, table):
    tune(won_by("b", 64), "--budget=1")
    tune(won_by("c", 256))
    assert kernel(table)["keep"] == [B, C]


def test_another_devices_table_is_left_alone(tune, table):
    tune(won_by("b", 64))
    code, _, said = tune(won_by("c", 64, device="GPU 2"))
    assert (code, winners(table.read_text())) == (2, {64: B})
    assert "was measured on GPU 1" in said
