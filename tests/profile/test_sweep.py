"""`kernelmill profile` from end to end, on a user's operator."""

import csv
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner

from kernelmill.cli.main import main
from kernelmill.library.calls import PreparedCall
from kernelmill.library.device import DeviceMemory
from kernelmill.profile.columns import COLUMNS, OPTIONAL_COLUMNS
from kernelmill.profile.describe import open_problems
from kernelmill.profile.fingerprint import operator_fingerprint
from kernelmill.profile.running.margins import MemoryWithMargins, Watch
from kernelmill.profile.running.measure import Bench
from kernelmill.profile.running.reference import make_reference


def statuses(rows):
    return {row["instance"].removeprefix("twice_"): row["status"] for row in rows}


def test_a_row_holds_the_problem_the_call_the_instance_and_its_time(profile, twice):
    code, text, (row,) = profile("-m=3", "-n", "40", "-repeat=5", "-kname=1")
    with (twice / "manifest.csv").open() as file:
        built = next(each for each in csv.DictReader(file) if each["name"] == "twice_w64_good")
    expected = {
        "version": "1",
        "status": "passed",
        "problem": "m=3 n=40 gain=1.0",
        "problem.m": "3",
        "repeats": "5",
    }
    expected |= {"instance": "twice_w64_good", "dispatched": "true", "width": "64", "behaviour": "good"}
    expected |= {"call.width": "64", "fact.n": "40", "emulated": "true", "max_error": "0.0", "registers": ""}
    assert code == 0
    assert row.items() >= (expected | {"code_hash": built["code_hash"]}).items()
    assert 0 < float(row["time_min_ms"]) <= float(row["time_ms"])
    assert float(row["gbps"]) == pytest.approx(960 / float(row["time_ms"]) / 1e6, rel=1e-4)
    assert "-m=3 -n=40: twice_w64_good" in text
    assert "say nothing of a GPU" in text


def test_the_docs_name_every_column():
    page = (Path(__file__).parents[2] / "docs" / "profiling.md").read_text()
    assert {*COLUMNS, *OPTIONAL_COLUMNS} <= set(re.findall(r"`([\w.]+)`", page.partition("## The CSV")[2]))


def test_each_faulty_instance_costs_its_own_row_and_gets_no_time(profile):
    profile("--filter=hang", "--timeout=0.2")  # alone, so that a busy machine makes no other look hung
    code, text, rows = profile("--exclude=hang")
    assert code == 1
    assert statuses(rows) == {
        **dict.fromkeys(["w64_good", "w64_fine", "w4096_good"], "passed"),
        **dict.fromkeys(["w64_lazy", "w4096_lazy", "w64_vandal", "w64_inexact"], "incorrect"),
        **dict.fromkeys(["w64_overrun", "w64_underrun", "w64_scribble"], "incorrect"),
        **dict.fromkeys(["w64_crash", "w64_hang"], "failed"),
    }
    assert all(bool(row["time_ms"]) == (row["status"] == "passed") for row in rows)
    assert [row["instance"] for row in rows if row["dispatched"] == "true"] == ["twice_w64_good"]
    messages = {row["behaviour"]: row["message"] for row in rows}
    assert messages["crash"].startswith("crashed (")
    assert messages["hang"].startswith("hung: no result within 0.2 s")
    assert "y[0, 49] is nan" in messages["lazy"] and "y[0, 49] is nan" in text
    assert messages["overrun"] == "it wrote out of bounds, at byte 800 of y, which has 800 bytes"
    assert messages["underrun"] == "it wrote out of bounds, at byte -4 of y, which has 800 bytes"
    assert messages["scribble"].startswith("it wrote to its input x")
    assert all(f"twice_w64_{name}\nn is 50\n" in text for name in ("fine", "crash"))  # their printf


def test_max_failures_gives_up_on_the_instance_that_crashed_alone(profile):
    rows = profile("--m=1,2", "--filter=crash", "--filter=w64_good", "--max-failures=1").rows
    assert [row["message"][:7] or row["status"] for row in rows] == ["crashed", "passed", "not run", "passed"]


def test_an_instance_that_ruins_the_inputs_does_not_fail_the_next(twice):

    problems = open_problems(twice, "twice", None)
    (problem,), settings = problems.read([])
    memory = DeviceMemory(problems.operator.library.native, problems.target)
    reference = make_reference(problems.operator, problems.target, settings, problem, None)
    bench = Bench(problems.operator, memory, settings, reference)
    assert [bench.measure((f"twice_w64_{name}",)).status for name in ("vandal", "good")] == [
        "incorrect",
        "passed",
    ]


def test_a_large_problem_is_checked_on_sampled_rows(profile):
    _, text, rows = profile("-m=600", "-n=4000", "--all", "-repeat=0")
    assert statuses(rows) == {"w4096_good": "passed", "w4096_lazy": "incorrect"}
    assert "24 of the 96000 checked" in text
    assert {(row["run.compared"], row["run.outputs"]) for row in rows} == {("96000", "2400000")}
    assert "Compared with the reference: 96,000 of 2,400,000 output elements (4%)" in text
    _, text, rows = profile("-m=600", "-n=4000", "--all", "-repeat=0", "-v=all", "--exclude=lazy")
    assert "all 2,400,000 output elements" in text


def test_nearest_and_filters_narrow_the_instances(profile):
    rows = profile("--nearest", "--filter=*_good", "--filter=lazy", "--exclude=w64_lazy", "-v=0").rows
    assert statuses(rows) == {"w64_good": "not_verified"}


@pytest.mark.parametrize("words", [["-n=5000"], ["-m=0"], ["-n=100", "--filter=fine"]], ids=" ".join)
def test_a_setting_that_nothing_serves_gets_a_row_and_no_figures(profile, words):
    code, _, (row,) = profile(*words)
    assert (code, row["status"]) == (1, "not_supported")
    assert row["message"]
    assert row["time_ms"] == row["tflops"] == row["gbps"] == ""


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--filter=twice_w64_god"], "the nearest names are\n  twice_w64_good"),
        (["-gian=2"], "has no option '-gian'; did you mean gain?"),
        (["--target=gfx90a"], "emu-gfx942"),
        (["--devices=0", "--cluster=local"], "cannot go with --cluster"),
        ([f"-m={2**40}"], "Unable to allocate"),
    ],
    ids=["filter", "option", "target", "devices", "memory"],
)
def test_wrong_input_writes_nothing(profile, tmp_path, words, message):
    code, text, _ = profile(*words)
    assert (code, list(tmp_path.iterdir())) == (2, [])
    assert message in text


def test_a_file_that_is_no_profile_is_left_alone(profile, tmp_path):
    (tmp_path / "rows.csv").write_text("precious,data\n1,2\n")
    for words in ([], ["--overwrite"]):
        code, text, _ = profile(*words)
        assert (code, (tmp_path / "rows.csv").read_text()) == (2, "precious,data\n1,2\n")
        assert "another name" in text and "--overwrite" not in text


def test_resuming_measures_only_what_is_missing_cut_short_or_stale(profile, tmp_path):
    first, path = profile("--m=1:4").rows, tmp_path / "rows.csv"
    lines = path.read_text().splitlines(keepends=True)
    lines[2] = lines[2].replace(first[1]["run_hash"], "other-code")
    path.write_text("".join(lines)[:-30])
    _, text, rows = profile("--m=1:5", "-kname=1")
    assert sorted(row["problem.m"] for row in rows) == list("12345")
    assert rows[:2] == [first[0], first[2]]
    assert len(re.findall(r": twice_w64_good", text)) == 3
    assert len(profile("--overwrite").rows) == 1


@pytest.mark.parametrize(
    ("words", "again"),
    [("-repeat=0", False), ("-v=0", False), ("-seed=1", True), ("-repeat=4", True), ("-warmup=1", True)],
)
def test_a_row_stands_only_for_the_settings_that_it_was_measured_with(
    profile, tmp_path, first_csv, words, again
):
    (tmp_path / "rows.csv").write_text(first_csv)
    _, text, rows = profile(words)
    assert (len(rows), "resuming" not in text) == (1, again)


@pytest.fixture(scope="module")
def first_csv(twice, tmp_path_factory):
    path = tmp_path_factory.mktemp("first") / "rows.csv"
    CliRunner().invoke(main, ["profile", "twice", "--lib", str(twice), "--csv", str(path)])
    return path.read_text()


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("twice.cpp", "args.n, args.x_strides", "args.n - 1, args.x_strides"),
        ("twice.py", "2 * inputs", "3 * inputs"),
    ],
)
def test_a_verdict_goes_when_the_host_code_or_the_reference_changes(
    profile, build_library, tmp_path, first_csv, file, old, new
):
    (tmp_path / "rows.csv").write_text(first_csv)
    project = shutil.copytree(Path(__file__).with_name("project"), tmp_path / "project")
    (project / file).write_text((project / file).read_text().replace(old, new))
    code, _, rows = profile(lib=build_library(project / "library.yaml", only="behaviour == 'good'"))
    assert (code, [row["status"] for row in rows]) == (1, ["incorrect"])


def test_a_verdict_stands_in_a_library_with_other_instances(profile, build_library, tmp_path, first_csv):
    (tmp_path / "rows.csv").write_text(first_csv)
    fewer = build_library(Path(__file__).with_name("project") / "library.yaml", only="behaviour == 'good'")
    assert "has 1 of the rows" in profile(lib=fewer).text


def test_the_fingerprint_follows_a_references_imports(twice, tmp_path, monkeypatch):
    moved = shutil.copytree(twice, tmp_path / "moved")
    operator = open_problems(moved, "twice", None).operator
    operator.blueprint.python.with_name("more.py").write_text("def judge():\n    import my_formulas\n")
    (tmp_path / "my_formulas.py").write_text("import my_constants")
    monkeypatch.syspath_prepend(tmp_path)
    fingerprints = set()
    for value in (2, 3, 2):
        (tmp_path / "my_constants.py").write_text(f"FACTOR = {value}")
        fingerprints.add(operator_fingerprint(operator))
    assert len(fingerprints) == 2


def test_a_write_between_an_outputs_rows_is_noticed(twice):
    problems = open_problems(twice, "twice", None)
    memory = MemoryWithMargins(problems.operator.library.native, problems.target)
    whole = memory.empty((3, 8), (8, 1), "fp32", zeroed=True).array
    watch = Watch("y", replace(whole, shape=(3, 5)), written=True)
    memory.copy(whole.pointer + 4 * 12, b"1234", 4)
    assert watch.stray_write() == ""
    memory.copy(whole.pointer + 4 * 13, b"1234", 4)
    assert watch.stray_write() == "it wrote out of bounds, between the elements of y, at byte 52"


def test_a_killed_sweep_leaves_no_process_and_resumes(profile, twice, tmp_path):
    words = ["--filter=w64_fine", "--filter=w64_hang"]
    command = [
        sys.executable,
        "-m",
        "kernelmill",
        "profile",
        "twice",
        "--lib",
        twice,
        "--csv",
        "rows.csv",
        *words,
    ]
    with subprocess.Popen(command, cwd=tmp_path) as sweep:
        path, deadline = tmp_path / "rows.csv", time.monotonic() + 300
        while not (path.exists() and "passed" in path.read_text()) and time.monotonic() < deadline:
            time.sleep(0.1)
        assert "another sweep is writing it" in profile().text
        children = psutil.Process(sweep.pid).children()
        sweep.send_signal(signal.SIGKILL)
    assert children
    deadline = time.monotonic() + 300
    while any(
        child.status() != psutil.STATUS_ZOMBIE for child in psutil.wait_procs(children, timeout=0.1)[1]
    ):
        assert time.monotonic() < deadline
    _, text, rows = profile(*words, "--timeout=0.5")
    assert "has 1 of the rows" in text
    assert statuses(rows) == {"w64_fine": "passed", "w64_hang": "failed"}


@pytest.mark.parametrize("spread", ["--devices=0,0", "--cluster=local"])
def test_several_workers_give_each_row_once(profile, spread):
    code, _, rows = profile("--m=1,2,3", "--filter=w64_good", "--filter=crash", spread)
    assert code == 1
    assert sorted((row["problem.m"], row["status"]) for row in rows) == [
        (m, status) for m in "123" for status in ("failed", "passed")
    ]


def test_a_moved_library_replays_its_own_trace(profile, twice, tmp_path):
    moved, trace = shutil.copytree(twice, tmp_path / "a moved library"), tmp_path / "calls.jsonl"
    script = (
        "import sys, kernelmill, numpy; kernelmill.load(sys.argv[1]).twice(numpy.ones((7, 70), 'float32'))"
    )
    subprocess.run(
        [sys.executable, "-c", script, moved], env=os.environ | {"KERNELMILL_TRACE": trace}, check=True
    )
    code, _, (row,) = profile("--trace", trace, lib=moved)
    assert (code, row["problem"], row["instance"]) == (0, "m=7 n=70 gain=1.0", "twice_w4096_good")


def test_cutoff_stops_repeating_what_is_far_behind(twice, monkeypatch):
    problems = open_problems(twice, "twice", None)
    (problem,), settings = problems.read(["-repeat=7", "-cutoff=25"])
    reference = make_reference(problems.operator, problems.target, settings, problem, None)
    memory = DeviceMemory(problems.operator.library.native, problems.target)
    bench, repeats = Bench(problems.operator, memory, settings, reference), []
    for ms in (2.0, 1.0, 1.2, 1.3):
        monkeypatch.setattr(PreparedCall, "time", lambda _, names, warmup, count, *rest, ms=ms: [ms] * count)
        repeats.append(len(bench.measure(("twice_w64_good",)).times))
    assert repeats == [7, 7, 7, 2]
