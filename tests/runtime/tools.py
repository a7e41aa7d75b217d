"""Compiling and running the C programs of these tests."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"
STRICT = ("-Wall", "-Wextra", "-pedantic-errors", "-Werror")


def run(*argv, cwd=None, **environment):
    """Returns what the program printed."""
    if not shutil.which(argv[0]):
        pytest.skip(f"needs {argv[0]}")
    variables = {**os.environ, **{name: str(value) for name, value in environment.items()}}
    finished = subprocess.run(argv, cwd=cwd, env=variables, capture_output=True, text=True, timeout=120)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def compile_caller(library, program, *flags, compiler="cc"):
    """`caller.c`, which takes the steps to make as its arguments."""
    source = ("-x", "c", "-std=c99", *STRICT, f"-I{library}/include", PROGRAMS / "caller.c")
    linking = (f"-L{library}/lib", f"-Wl,-rpath,{library}/lib", "-lkernelmill", "-pthread")
    run(compiler, *flags, *source, *linking, "-o", program)
    return program
