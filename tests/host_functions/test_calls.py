import csv
import shutil

import numpy as np
import pytest
from click.testing import CliRunner

import kernelmill
from kernelmill import KernelmillError, NoInstanceError
from kernelmill.cli.main import main


@pytest.fixture(scope="module")
def negate(built):
    return kernelmill.load(built).negate


def values(n):
    return np.arange(n, dtype=np.float32)


def command(*words):
    return CliRunner().invoke(main, list(map(str, words)))


@pytest.mark.parametrize(("n", "step"), [(16, "wide"), (12, "middle"), (6, "narrow"), (992, "middle")])
def test_a_refused_call_goes_to_the_next_candidate(negate, n, step):
    assert negate.select(values(n)) == ["negate_clear", f"negate_{step}"]
    assert np.array_equal(negate(values(n)), -values(n))


def test_candidates_leave_out_those_that_refuse(negate):
    assert negate.prepare(values(12)).candidates() == ["negate_clear", "negate_middle", "negate_narrow"]
    with pytest.raises(NoInstanceError, match="negate_wide, which refuses the call: n is no multiple of 8"):
        negate(values(12), instances=["negate_wide"])


def test_a_miss_gives_the_reason_or_the_guard(negate):
    with pytest.raises(NoInstanceError, match="refuses the call: n is no multiple of"):
        negate(values(7))
    with pytest.raises(NoInstanceError, match="needs n <= 1000"):
        negate(values(1024))


def test_the_workspace_of_the_instance_follows_that_of_the_operator(negate):
    call = negate.prepare(values(16))
    assert (call.workspace_size(), call.workspace_size(["negate_narrow"])) == (256 + 512, 256 + 128)
    workspace = call.memory.empty((768,), (1,), "uint8", zeroed=True).array
    call.run(workspace=workspace)
    assert not workspace[:256].any()
    assert np.array_equal(workspace[256:320].view(np.float32), -values(16))


@pytest.mark.parametrize(("n", "message"), [(666, "it went wrong"), (998, "it threw")])
def test_a_failure_or_an_exception_becomes_a_status(negate, n, message):
    with pytest.raises(KernelmillError, match=f"negate_narrow: {message}"):
        negate(values(n))


def test_a_moved_library_finds_its_parts_and_names_one_that_is_missing(built, tmp_path):
    moved, broken = (shutil.copytree(built, tmp_path / name) for name in ("moved", "broken"))
    assert kernelmill.load(moved).negate(values(8))[3] == -3
    (part,) = (broken / "lib").glob("libkernelmill.*.so")
    part.unlink()
    with pytest.raises(KernelmillError, match=f"{part.name} must lie beside the library"):
        kernelmill.load(broken).negate(values(8))


def test_explain_asks_the_instances(built):
    served, missed = (command("explain", "negate", "--lib", built, f"-n={n}") for n in (12, 7))
    assert (served.exit_code, missed.exit_code) == (0, 1)
    assert "negate_middle" in served.output
    assert "refuses the call" in missed.output


def test_profiles_and_tunes_and_passes_over_a_winner_that_refuses(project):
    project.build()
    profile, table = project.folder / "profile.csv", project.folder / "table.yaml"
    done = command(
        "profile", "negate", "--lib", project.out, "--filter", "*middle", "-n=16", "--csv", profile
    )
    assert done.exit_code == 0, done.output
    assert {row["status"] for row in csv.DictReader(profile.read_text().splitlines())} == {"passed"}
    assert command("tune", profile, "--out", table).exit_code == 0
    project.edit("library.yaml", "operators:", "tuning: [table.yaml]\noperators:")
    project.out = project.folder / "tuned"
    assert not project.build().warnings
    negate = kernelmill.load(project.out).negate
    assert [negate.select(values(n))[1] for n in (16, 6)] == ["negate_middle", "negate_narrow"]

    project.edit("negate.cpp.j2", "it went wrong", "it failed")
    project.out = project.folder / "stale"
    assert any("table.yaml" in warning for warning in project.build().warnings)
