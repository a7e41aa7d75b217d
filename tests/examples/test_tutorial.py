"""Follows docs/writing-an-operator.md, block by block."""

import re
import shlex
from importlib.util import find_spec

import pytest

from kernelmill.build.compilers.gpus import find_gpus
from kernelmill.paths import DATA_ROOT

PAGE = DATA_ROOT / "docs" / "writing-an-operator.md"


def apply_diff(diff, folder):
    for name, hunks in re.findall(r"^\+\+\+ (\S+)\n((?:(?!\+\+\+).*\n)+)", diff, re.MULTILINE):
        path = folder / name
        text = path.read_text() if path.exists() else ""
        for hunk in hunks.split("@@\n"):
            lines = hunk.splitlines(keepends=True)
            old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
            assert text.count(old) == 1, f"{name} should hold this once:\n{old}"
            text = text.replace(old, new)
        path.write_text(text)


def test_every_step_does_what_the_page_says(shell, tmp_path):
    if find_gpus():
        pytest.skip("the page's first Python block is for the emulator")
    project = tmp_path / "affine"
    for kind, block in re.findall(r"^```(\w+)\n(.*?)^```", PAGE.read_text(), re.MULTILINE | re.DOTALL):
        if kind == "sh":
            shell(block, project if project.exists() else tmp_path)
        elif kind == "diff":
            apply_diff(block, project)
        elif kind == "console":
            command, *shown = block.removeprefix("$ ").splitlines()
            printed = shell(command, project, status=None)
            assert all(line.strip() in printed for line in shown), printed
        elif find_spec("torch") or "import torch" not in block:
            shell(f"python -c {shlex.quote(block)}", project)
    assert "relu" in (project / "build/manifest.csv").read_text()
