"""These tests type what a user would, in a folder outside the checkout."""

import os
import subprocess
import sys

import pytest


@pytest.fixture
def shell(tmp_path):
    """`shell(script, cwd, status=0)` gives what the script printed. It finds this Python's commands."""
    commands = tmp_path / "bin"
    commands.mkdir()
    for name, words in {"kernelmill": "-m kernelmill", "scons": "-m SCons", "python": ""}.items():
        (commands / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" {words} "$@"\n')
        (commands / name).chmod(0o755)
    environment = {**os.environ, "PATH": f"{commands}:{os.environ['PATH']}", "COLUMNS": "200"}

    def run(script, cwd, status=0):
        done = subprocess.run(["sh", "-ec", script], cwd=cwd, env=environment, capture_output=True, text=True)
        printed = done.stdout + done.stderr
        assert "Traceback" not in printed, printed
        assert status is None or done.returncode == status, f"{script}\n{printed}"
        return printed

    return run
