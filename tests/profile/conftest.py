import csv
from pathlib import Path
from typing import NamedTuple

import pytest
from click.testing import CliRunner

from kernelmill.cli.main import main

PROJECT = Path(__file__).parent / "project"


class Outcome(NamedTuple):
    code: int
    text: str
    rows: list


@pytest.fixture(scope="session")
def twice(build_library):
    """The folder of a library with a user's operator."""
    return build_library(PROJECT / "library.yaml")


@pytest.fixture
def profile(twice, tmp_path):
    """Runs `kernelmill profile twice` into the test's own CSV."""

    def run(*words, lib=twice):
        path = tmp_path / "rows.csv"
        arguments = ["profile", "twice", "--lib", lib, "--csv", path, *words]
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        lines = path.read_text().splitlines() if path.exists() else []
        return Outcome(result.exit_code, result.output, list(csv.DictReader(lines)))

    return run
