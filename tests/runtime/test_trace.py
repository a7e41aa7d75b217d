import json
import math
import resource
import shutil
import signal
import subprocess
from ctypes import byref, c_size_t

import pytest
from runtime.tools import compile_caller
from toy.calls import NO_INSTANCE, SUCCESS, CLibrary, problem, scale_args

from kernelmill.space.tuning.trace import read_trace


@pytest.fixture
def traced(toy_folder, tmp_path, monkeypatch):
    """A new copy of the library, since the variable is read when one is loaded."""

    def load(trace):
        shutil.copytree(toy_folder / "lib", tmp_path / "lib")
        monkeypatch.setenv("KERNELMILL_TRACE", str(trace))
        return CLibrary(tmp_path)

    return load


def test_each_distinct_call_and_miss_is_appended_once(traced, tmp_path):
    trace = tmp_path / "trace.jsonl"
    trace.write_text("\n")
    library = traced(trace)
    widths = range(1, 301)
    for factor in (2, 3):
        for n in widths:
            assert library("scale", problem(1, n, factor=factor)[0], None) == SUCCESS
        assert (
            library("scale_workspace_size", scale_args(17, dtype=1), None, byref(c_size_t())) == NO_INSTANCE
        )
    assert library("scale", scale_args(m=0), None) == SUCCESS
    lines = [json.loads(line) for line in trace.read_text().splitlines()[1:]]
    assert [(line["facts"]["n"], line["served"]) for line in lines] == [(n, True) for n in widths] + [
        (64, False)
    ]
    assert [traced.call.facts["n"] for traced in read_trace(trace)] == [*widths, 64]


@pytest.mark.parametrize(
    ("trace", "limit", "message"),
    [
        ("missing/trace", -1, "missing/trace cannot be opened: No such file or directory"),
        ("trace", 100, "the trace trace lacks calls, since a write failed: File too large"),
    ],
)
def test_a_trace_that_cannot_be_written_is_reported_once(toy_folder, tmp_path, trace, limit, message):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    # The emulator's own file would pass the limit too, so the traced call is one that loads no code.
    steps = [compile_caller(toy_folder, tmp_path / "caller"), "miss", "miss"]
    environment = {"KERNELMILL_TRACE": trace}
    done = subprocess.run(
        steps, cwd=tmp_path, env=environment, preexec_fn=limit_files, capture_output=True, text=True
    )
    assert done.stdout.count(f"status {NO_INSTANCE}") == 2
    (line,) = done.stderr.splitlines()
    assert line.endswith(message)


def test_a_line_holds_enough_to_make_the_call_again(toy):
    assert toy.describe(scale_args(3, 100, x=0x1008, x_strides=(128, 1), factor=0.5, shift=-1, staged=1)) == {
        "version": 1,
        "operator": "scale",
        "target": "emu-gfx942",
        "served": True,
        "instances": ["scale_stage", "scale_fp32_r16_shifted_pn_b64"],
        "traits": {"dtype": "fp32", "rows": 16, "shifted": True, "staged": True},
        "facts": {"m": 3, "n": 100},
        "compute_units": 8,
        "arguments": {
            "dtype": "fp32",
            "m": 3,
            "n": 100,
            "x": {"alignment": 8, "strides": [128, 1]},
            "y": {"alignment": 256, "strides": [100, 1]},
            "factor": 0.5,
            "shift": -1,
            "staged": True,
        },
    }


def test_odd_calls_are_still_json(toy):
    assert toy.describe(scale_args(m=2**40))["traits"]["rows"] is None
    assert toy.describe(scale_args(m=0, x=None))["arguments"]["x"] is None
    assert toy.describe(scale_args(factor=-math.inf))["arguments"]["factor"] == -math.inf
    assert math.isnan(toy.describe(scale_args(factor=math.nan))["arguments"]["factor"])
