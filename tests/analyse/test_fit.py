"""`kernelmill tune` on a kernel with a cost."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from analyse.samples import row, run, winners, write

import kernelmill

SIZES = [2**power for power in range(4, 14)]
FACTORS = {"a": (2, 1), "b": (20, 0.5)}  # b overtakes a at n = 3,600


def rows_for(sizes, slower=(), **changes):
    def one(n, tile):
        start, work = FACTORS[tile]
        ms = (start + work * n / 100) * (3 if (n, tile) in slower else 1) / 1000
        cells = {"run.cost": f"start=1 work={n / 100}", "run.competes": True, "run.tunables": 2}
        return row(n, tile, ms, **cells | changes)

    return [one(n, tile) for n in sizes for tile in FACTORS]


@pytest.fixture
def tune(tmp_path):
    def tuned(rows):
        outcome = run("tune", write(tmp_path / "rows.csv", rows), "--out", tmp_path / "table.yaml")
        assert outcome.code == 0, outcome.err
        return (tmp_path / "table.yaml").read_text()

    return tuned


def fits(table):
    return [calls["fit"] for calls in yaml.safe_load(table)["kernels"]["op"]["calls"]]


def test_the_factors_are_found_and_no_winner_is_left_to_list(tune):
    table = tune(rows_for(SIZES))
    (fit,) = fits(table)
    assert (yaml.safe_load(table)["version"], fit["facts"], winners(table)) == (2, {"n": [16, 8192]}, {})
    for tile, factors in FACTORS.items():
        assert list(fit["factors"][f"op_fp16_{tile}"].values()) == pytest.approx(factors, rel=0.2)


def test_a_shape_that_the_cost_misses_keeps_its_winner(tune):
    assert winners(tune(rows_for([*SIZES, 1500], slower=[(1500, "a")])))[1500] == "op_fp16_b"


def test_a_shape_with_an_unmeasured_rival_keeps_its_winner(tune):
    assert winners(tune(rows_for(SIZES)[:-1])) == {8192: "op_fp16_a"}


def test_later_shapes_leave_an_earlier_fit_in_force_and_list_their_winners(tune):
    first = tune(rows_for(SIZES))
    assert tune(rows_for(SIZES)) == first
    both = tune(rows_for([100, 5000]))
    assert (fits(both)[0], winners(both)) == (fits(first)[0], {100: "op_fp16_a", 5000: "op_fp16_b"})


def test_a_fit_of_new_source_replaces_one_that_it_spans(tune):
    tune(rows_for(SIZES))
    table = tune(rows_for(SIZES, source_hash="s2"))
    assert (len(fits(table)), table.count("source"), "s1" in table) == (1, 1, False)


def test_an_edited_cost_is_refused(tmp_path):
    code, _, said = run("tune", write(tmp_path / "rows.csv", rows_for([16], **{"run.cost": "start"})))
    assert (code, "rows.csv:2: run.cost is 'start'" in said) == (2, True)


def test_a_user_gets_exactly_the_winners_of_their_shapes(build_library, tmp_path):
    """From real rows with made-up times: `fine` wins on wide rows, and by chance on one narrow one."""
    project = shutil.copytree(Path(__file__).parents[1] / "profile" / "project", tmp_path / "project")
    with (project / "twice.yaml").open("a") as blueprint:
        blueprint.write("    cost: {parts: {start: 1, work: n / 16}}\n")
    config, path = project / "library.yaml", tmp_path / "rows.csv"
    config.write_text(config.read_text().replace("choices: all", "choices: {behaviour: [good, fine]}"))
    sizes = [2, 4, 8, 12, 16, 20, 40, 48, 56, 64]
    words = [f"--n={','.join(map(str, sizes))}", "--nearest", "--csv", path]
    assert run("profile", "twice", "--lib", build_library(config), *words).code == 0
    rows = list(csv.DictReader(path.read_text().splitlines()))
    for each in rows:
        n = int(each["fact.n"])
        each.update(
            time_ms=5 + n if each["behaviour"] == "good" else 12 if n == 8 else 28 + n / 4, time_spread_ms=0
        )
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(each.values() for each in rows)])
    assert run("tune", path, "--out", project / "table.yaml").code == 0
    assert winners((project / "table.yaml").read_text(), "twice") == {8: "twice_w64_fine"}

    config.with_name("tuned.yaml").write_text(
        "version: 1\noperators: {twice: {blueprint: twice.yaml}}\ntuning: table.yaml"
    )
    folder = build_library(config.with_name("tuned.yaml"))
    picks = {n: kernelmill.load(folder).twice.select(np.ones((2, n), "f"))[0] for n in (*sizes, 9, 60)}
    assert [n for n, name in picks.items() if name.endswith("fine")] == [8, 40, 48, 56, 64, 60]
    plain, costs = (
        run("explain", "twice", "--lib", folder, "--n=60", *more).out for more in ([], ["--costs"])
    )
    listed = costs.removeprefix(plain).splitlines()[1:]
    assert [line.split()[1:3] for line in listed] == [
        [f"twice_w64_{each}", "(fitted:"] for each in ("fine", "good")
    ]
