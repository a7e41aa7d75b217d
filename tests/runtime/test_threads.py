"""Sixteen threads make their first calls at once, in a library that ThreadSanitizer watches."""

import platform
import subprocess

import pytest
from runtime.drivers import compile_stand_in
from runtime.tools import compile_caller, run
from toy.calls import SCALE_LIBRARY

from kernelmill.build.driver import build
from kernelmill.build.request import BuildRequest

ONLY = "dtype == 'fp32' and rows == 16 and shifted and pad_n"
# Older sanitizers cannot start under the address randomisation of newer kernels.
FIXED_ADDRESSES = ("setarch", platform.machine(), "-R")


@pytest.fixture(scope="module")
def sanitized(shared_cache, tmp_path_factory):
    """Runs the caller's steps. A race ends it with an error status."""
    folder = tmp_path_factory.mktemp("sanitized")
    compiler = folder / "c++"
    compiler.write_text('#!/bin/sh\nexec c++ -fsanitize=thread "$@"\n')
    compiler.chmod(0o755)
    if subprocess.run([compiler, "-shared", "-xc++", "/dev/null", "-o", folder / "empty"]).returncode:
        pytest.skip("needs ThreadSanitizer")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KERNELMILL_CXX", str(compiler))
        library = build(BuildRequest(SCALE_LIBRARY, folder / "out", ("gfx942", "emu-gfx942"), ONLY)).out
    assert "__tsan_read8" in run("nm", "-D", library / "lib/libkernelmill.so")
    caller = compile_caller(library, folder / "caller", compiler=compiler)
    launcher = FIXED_ADDRESSES if subprocess.run([caller], capture_output=True).returncode else ()
    drivers = compile_stand_in("hip", folder)
    return lambda step, **variables: run(*launcher, caller, step, LD_LIBRARY_PATH=drivers, **variables)


def test_first_calls_on_the_emulator(sanitized, tmp_path):
    assert sanitized("threads", KERNELMILL_TRACE=tmp_path / "trace") == "ok\n"
    assert len((tmp_path / "trace").read_text().splitlines()) == 4


def test_first_calls_on_a_gpu_load_each_instance_once(sanitized):
    lines = [line.split()[0] for line in sanitized("driver_threads", STAND_IN_DEVICES="gfx942").splitlines()]
    assert lines == ["load"] * 2 + ["launch"] * 32 + ["ok"]
