"""What `profile`, `tune` and `report` do to the files that they are given."""

import os
import resource
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from analyse.samples import rows_of, run, write

from kernelmill.errors import KernelmillError
from kernelmill.profile.results import open_results
from kernelmill.user_files import write_output


@pytest.fixture(params=["profile", "tune", "report"])
def command(request, twice, tmp_path):
    """Its words, the file that it writes, and a piece of what it writes there."""
    rows, output = write(tmp_path / "in.csv", rows_of({64: {"a": 1.0}})), tmp_path / "report.html"
    return {
        "profile": (["profile", "twice", "--lib", twice, "--csv", output], output, "twice_w64_good"),
        "tune": (["tune", rows, "--out", output], output, "op_fp16_a"),
        "report": (["report", rows, "--out", tmp_path], output, "kernelmill report"),
    }[request.param]


@pytest.fixture(autouse=True)
def no_plots(monkeypatch):
    monkeypatch.setattr("kernelmill.analyse.page.page", lambda *_: "<title>kernelmill report</title>")


def test_a_link_is_written_through_and_a_files_mode_stays(command, tmp_path):
    words, output, mark = command
    (real := tmp_path / "real").touch(0o600)
    output.symlink_to("real")
    assert run(*words).code == 0
    assert (output.is_symlink(), real.stat().st_mode & 0o777, mark in real.read_text()) == (True, 0o600, True)


def test_a_fifo_is_written_through(command):
    words, output, mark = command
    os.mkfifo(output)
    with os.fdopen(os.open(output, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        assert run(*words).code == 0
        assert (output.is_fifo(), reader.read().count(mark) > 0) == (True, True)


def test_a_file_of_the_users_own_is_left_alone(command):
    words, output, _ = command
    output.write_text("my work")
    code, _, said = run(*words)
    assert (code, output.read_text(), "another" in said) == (2, "my work", True)


def test_an_input_is_no_output_under_any_name(twice, tmp_path):
    (shapes := tmp_path / "s.csv").write_text("m,n\n1,8\n")
    (tmp_path / "alias.csv").symlink_to(shapes)
    for name in ("s.csv", "alias.csv"):
        words = ["--problems", shapes, "--csv", tmp_path / name, "--overwrite"]
        code, _, said = run("profile", "twice", "--lib", twice, *words)
        assert (code, shapes.read_text(), "is an input" in said) == (2, "m,n\n1,8\n", True)


def test_a_profile_that_a_spreadsheet_saved_gets_no_rows_in_another_style(twice, tmp_path):
    path = write(tmp_path / "rows.csv", rows_of({64: {"a": 1.5}}))
    path.write_text(saved := path.read_text().replace(",", ";").replace("1.5", "1,5"))
    code, _, said = run("profile", "twice", "--lib", twice, "--csv", path)
    assert (code, path.read_text(), "saved by another program" in said) == (2, saved, True)


@contextmanager
def file_size_limit(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_short_write_is_an_error_and_leaves_what_was_whole(tmp_path):
    path = tmp_path / "rows.csv"
    with open_results(path, ["n"], overwrite=False) as results, file_size_limit(9):
        results.keep([{"n": "1024"}])
        with pytest.raises(KernelmillError, match=r"rows\.csv: cannot be written: File too large"):
            results.add({"n": "4096"})
        with pytest.raises(KernelmillError, match="File too large"):
            write_output(path, b"a longer table")
    assert (path.read_text(), list(tmp_path.iterdir())) == ("n\n1024\n", [path])


def test_a_fifo_whose_reader_leaves_is_an_error(tmp_path):
    os.mkfifo(path := tmp_path / "rows.csv")
    with open_results(path, ["n"], overwrite=False) as results, ThreadPoolExecutor() as threads:
        started = threads.submit(results.keep, [])
        with path.open() as reader:
            assert reader.readline() == "n\n"
        started.result()
        with pytest.raises(KernelmillError, match="Broken pipe"):
            results.add({"n": "1"})


def test_a_huge_file_is_refused_unread(twice, tmp_path):
    with (path := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2**30)
    profile = ["profile", "twice", "--lib", twice]
    for words, limit in (
        (["tune"], 256),
        (["report"], 256),
        ([*profile, "--csv"], 256),
        ([*profile, "--problems"], 16),
    ):
        code, _, said = run(*words, path)
        assert (code, f"is larger than {limit} MB" in said) == (2, True)
    assert "huge.csv:1: not a line of a trace" in run(*profile, "--trace", path).err
