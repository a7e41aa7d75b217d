"""`kernelmill audit`, on a library of small kernels."""

import csv
from pathlib import Path

import pytest
from click.testing import CliRunner

from kernelmill.cli.main import main


@pytest.fixture(scope="module")
def audit(build_library):
    lib = build_library(Path(__file__).parent / "project/library.yaml", ["gfx942", "gfx950"])
    return lambda *words: CliRunner().invoke(main, ["audit", "--lib", str(lib), *map(str, words)])


def test_it_gives_the_known_counts_as_a_table_and_as_csv(audit, tmp_path):
    result = audit("--csv", tmp_path / "counts.csv")
    rows = list(csv.DictReader((tmp_path / "counts.csv").read_text().splitlines()))
    # A trip has 512 cycles. In them four waves move 32 bytes a lane in LDS, and load 16.
    assert {(row["cycles"], row["lds"], row["loads"], row["atomics"]) for row in rows} == {
        ("1024", "16", "8", "512")
    }
    # A write has 8 phases on 32 banks. A read has as many on gfx942, and 4 on gfx950's 64 banks.
    assert {
        (row["target"], row["name"]): (row["waves"], row["conflicts"], row["atomic_lines"]) for row in rows
    } == {
        ("gfx942", "known_p16"): ("2", "1", "8"),
        ("gfx942", "known_p32"): ("2", "2", "16"),
        ("gfx942", "known_p256"): ("2", "8", "64"),
        ("gfx950", "known_p16"): ("5", "1", "8"),
        ("gfx950", "known_p32"): ("5", "2", "16"),
        ("gfx950", "known_p256"): ("5", str(round((8 * 8 + 4 * 16) / 12, 2)), "64"),
    }
    printed = [line.split() for line in result.stdout.splitlines() if "known" in line]
    assert sorted(printed) == sorted([*list(row.values())[3:], row["name"]] for row in rows)


def test_a_target_and_a_filter_narrow_it(audit):
    lines = audit("--target", "gfx950", "--filter", "*p3?").stdout.strip().splitlines()
    assert [line.split()[-1] for line in lines] == ["gfx950", "instance", "known_p32"]


@pytest.mark.parametrize(
    ("words", "message"),
    [(["--filter", "gemm*"], "matches gemm*"), (["--target", "gfx943"], "did you mean 'gfx942'")],
)
def test_a_selection_of_nothing_is_an_error(audit, words, message):
    result = audit(*words)
    assert result.exit_code == 2 and message in result.stderr


def test_it_replaces_its_own_csv_and_no_other_file(audit, tmp_path):
    own, other = tmp_path / "counts.csv", tmp_path / "shapes.csv"
    other.write_text("m,n\n1,2\n")
    codes = [
        audit("--target", "gfx942", "--filter", "*p16", "--csv", path).exit_code for path in (own, own, other)
    ]
    assert (codes, other.read_text()) == ([0, 0, 2], "m,n\n1,2\n")
