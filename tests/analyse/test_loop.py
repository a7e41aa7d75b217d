"""Profile, tune and build again, on a user's operator."""

import csv
from pathlib import Path

import numpy as np
import pytest
from analyse.samples import run

import kernelmill

LIBRARY = Path(__file__).parents[1] / "profile" / "project" / "library.yaml"


@pytest.fixture(scope="module")
def table(build_library, tmp_path_factory):
    """From real rows with made-up times: `fine` wins on wide rows, and the wrong instances everywhere."""
    path = tmp_path_factory.mktemp("loop") / "rows.csv"
    words = ["--n=4,64", "--all", "--exclude=crash", "--exclude=hang", "--csv", path]
    assert run("profile", "twice", "--lib", build_library(LIBRARY), *words).code == 1
    rows = list(csv.DictReader(path.read_text().splitlines()))
    for row in rows:
        ms = {"good": 2, "fine": 1 if row["fact.n"] == "64" else 3}.get(row["behaviour"], 0.1)
        row.update(time_ms=ms, time_spread_ms=0)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    return run("tune", path).out


def rebuilt(folder, table):
    """What the build said, and what then runs on rows of 3, 10, 30, 64 and 100."""
    (folder / "table.yaml").write_text(table)
    (folder / "tuned.yaml").write_text(
        f"version: 1\nextends: '{LIBRARY}'\noperators: {{twice: {{choices: default}}}}\ntuning: table.yaml\n"
    )
    code, _, said = run("build", folder / "tuned.yaml", "--target=emu-gfx942", "--out", folder / "out", "-j1")
    assert code == 0, said
    twice, inputs = (
        kernelmill.load(folder / "out").twice,
        [np.ones((2, n), "f") for n in (3, 10, 30, 64, 100)],
    )
    assert all((twice(x) == 2).all() for x in inputs)
    return said, [twice.select(x)[0].removeprefix("twice_") for x in inputs]


def test_the_winners_are_built_and_a_new_shape_takes_its_nearest_neighbours(table, tmp_path):
    said, picks = rebuilt(tmp_path, table)
    assert picks == ["w64_good", "w64_good", "w64_fine", "w64_fine", "w4096_good"]
    assert "warning" not in said


def test_a_stale_table_is_said_at_build_time_and_fails_no_call(table, tmp_path):
    said, picks = rebuilt(tmp_path, table.replace("_fine", "_gone").replace("source: s", "source: t"))
    assert picks == [*["w64_good"] * 4, "w4096_good"]
    assert "twice_w64_gone is gone" in said
    assert "measured on other source" in said
