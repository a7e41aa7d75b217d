"""`kernelmill verify`."""

import csv
import shutil

import pytest
from analyse.samples import run


@pytest.fixture
def verify(twice, tmp_path):
    def verify(*words, lib=twice):
        path = tmp_path / "rows.csv"
        code, out, err = run("verify", "--lib", lib, "--csv", path, "--exclude=hang", *words)
        rows = list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []
        assert len({row["instance"] for row in rows}) == len(rows)
        return code, out + err, {row["instance"].removeprefix("twice_"): row for row in rows}

    return verify


@pytest.fixture
def edited(twice, tmp_path):
    """A copy of the library, with a change to its Python."""

    def edit(old, new):
        folder = shutil.copytree(twice, tmp_path / "edited")
        (path,) = folder.rglob("twice.py")
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
        return folder

    return edit


def test_every_instance_gets_a_row_and_one_wrong_instance_fails_it(verify, tmp_path):
    code, text, rows = verify("--filter=good")
    assert (code, list(rows), "2 of 2 instances passed" in text) == (0, ["w4096_good", "w64_good"], True)
    assert [(row["call.width"], row["time_ms"]) for row in rows.values()] == [("4096", ""), ("64", "")]
    code, text, rows = verify("--devices=0,0")
    assert (code, "has 2 of the rows" in text, "3 of 11 instances passed" in text) == (1, True, True)
    assert {name for name, row in rows.items() if row["status"] == "passed"} == {
        "w4096_good",
        "w64_good",
        "w64_fine",
    }
    assert (len(rows), rows["w64_crash"]["status"], rows["w64_inexact"]["status"]) == (
        11,
        "failed",
        "incorrect",
    )
    assert "3 passed, 7 incorrect, 1 failed" in run("report", tmp_path / "rows.csv").out


@pytest.mark.parametrize(
    ("hook", "cause"),
    [
        ('{"n": 7}', "gave -n=7, but that call has width=64, not 4096"),
        ('{"n": {64: 7}[traits["width"]]}', "failed for width=4096: it has no 4096"),
    ],
)
def test_an_instance_that_no_problem_reaches_fails_it(verify, edited, tmp_path, hook, cause):
    code, text, rows = verify("--filter=good", lib=edited('{"n": facts["n"]}', hook))
    assert (code, rows["w64_good"]["status"], rows["w4096_good"]["status"]) == (1, "passed", "not_supported")
    assert f"not reached: from_traits {cause}" in text
    assert "twice_w4096_good" in run("report", tmp_path / "rows.csv").out


def test_the_first_of_several_problems_that_will_do_is_taken_and_old_rows_go(verify, edited):
    verify("--filter=w4096_good")
    code, _, rows = verify("--filter=w4096_good", lib=edited('{"n": facts["n"]}', '[{"n": 7}, {"n": 70}]'))
    assert (code, rows["w4096_good"]["problem.n"]) == (0, "70")


def test_a_reference_that_compares_nothing_passes_nothing(verify, edited):
    code, _, rows = verify("--filter=w64_good", lib=edited('sample.rows(len(inputs["x"]))', "sample.rows(0)"))
    assert (code, rows["w64_good"]["status"]) == (1, "not_verified")


@pytest.mark.parametrize("name", ["from_traits", "checks"])
def test_it_says_what_an_operators_python_lacks(verify, edited, name):
    code, text, rows = verify(lib=edited(f"def {name}", "def other"))
    assert (code, rows, f"twice: twice.py lacks {name}, " in text) == (2, {}, True)


def test_filters_that_leave_nothing_pass_nothing(verify):
    assert [verify(words)[0] for words in ("--filter=hang", "--filter=nothing")] == [2, 2]
