"""What a C caller gets for good and bad input."""

import ctypes
from ctypes import byref, c_char_p, c_float, c_int32, c_size_t, c_void_p

import numpy as np
import pytest
from toy.calls import (
    INVALID_ARGUMENT,
    NO_INSTANCE,
    SHORT_WORKSPACE,
    SUCCESS,
    ScaleArgs,
    problem,
    scale_args,
    stream_config,
)

from kernelmill.library.native import DeviceInfo, Selection, StreamConfig

ARGS_SIZE, CONFIG_SIZE = ctypes.sizeof(ScaleArgs), ctypes.sizeof(StreamConfig)


@pytest.fixture
def workspace(toy):
    pointer = c_void_p()
    assert toy("device_alloc", 0, c_size_t(4096), byref(pointer)) == SUCCESS
    yield pointer.value
    assert toy("device_free", 0, pointer) == SUCCESS


@pytest.mark.parametrize("n", [1, 64, 200, 384])
@pytest.mark.parametrize("staged", [False, True])
def test_a_call_computes(toy, workspace, n, staged):
    args, y, expected = problem(2, n, shift=3, staged=staged)
    needed = c_size_t()
    assert toy("scale_workspace_size", args, None, byref(needed)) == SUCCESS
    assert needed.value == (8 * n if staged else 0)
    assert toy("scale", args, stream_config(workspace=workspace, workspace_size=needed.value)) == SUCCESS
    np.testing.assert_array_equal(y, expected)


def test_an_empty_call_succeeds_without_an_instance(toy):
    args = scale_args(m=0, dtype=1, staged=True)
    assert toy("scale", args, None) == SUCCESS
    assert toy.select(args) == toy.candidates(args) == []


@pytest.mark.parametrize(
    ("members", "config", "status", "message"),
    [
        ({"x": None}, {}, INVALID_ARGUMENT, "scale: x is null"),
        ({"n": -1}, {}, INVALID_ARGUMENT, "n is -1, but must be at least 1"),
        ({"dtype": 2}, {}, INVALID_ARGUMENT, "dtype is 2, but must be 0 (fp32) or 1 (int32)"),
        ({"dtype": -1}, {}, INVALID_ARGUMENT, "dtype is -1"),
        ({"struct_size": 0}, {}, INVALID_ARGUMENT, "it was not set"),
        ({"struct_size": ARGS_SIZE - 8}, {}, INVALID_ARGUMENT, "no earlier header"),
        ({"struct_size": ARGS_SIZE + 8}, {}, INVALID_ARGUMENT, "header is newer"),
        ({}, {"struct_size": CONFIG_SIZE - 8}, INVALID_ARGUMENT, "config->struct_size"),
        ({}, {"struct_size": CONFIG_SIZE + 8}, INVALID_ARGUMENT, "config->struct_size"),
        ({}, {"target": 2}, INVALID_ARGUMENT, "targets 1 to 1"),
        ({}, {"target": -1}, INVALID_ARGUMENT, "target is -1"),
        ({}, {"repeats": -1}, INVALID_ARGUMENT, "repeats is -1"),
        ({}, {"repeats": 1, "warmup": -1}, INVALID_ARGUMENT, "warmup is -1"),
        ({}, {"instance_count": -1}, INVALID_ARGUMENT, "instance_count is -1"),
        ({}, {"instance_count": 1, "instances": None}, INVALID_ARGUMENT, "instances is null"),
        ({}, {"instance_count": 1, "instances": (c_char_p * 1)()}, INVALID_ARGUMENT, "instances is null"),
        ({}, {"force": ["scale_%s%n"]}, INVALID_ARGUMENT, "no instance on emu-gfx942 named scale_%s%n"),
        ({}, {"force": ["scale_fp32_r16_b64"] * 2}, INVALID_ARGUMENT, "two instances of scale"),
        ({}, {"force": ["scale_stage"]}, NO_INSTANCE, "no route"),
        ({"staged": 1}, {}, SHORT_WORKSPACE, "needs a workspace of 512 bytes, but has 0"),
        ({"staged": 1}, {"workspace_size": 512}, SHORT_WORKSPACE, "but has 0"),
        ({"staged": 1}, {"workspace": 256, "workspace_size": 511}, SHORT_WORKSPACE, "but has 511"),
        ({"staged": 1}, {"workspace": 384, "workspace_size": 512}, INVALID_ARGUMENT, "aligned to 256"),
        ({"m": 65536}, {}, INVALID_ARGUMENT, "grid of 1 x 65536 x 1 blocks"),
        ({"n": 2**32}, {}, INVALID_ARGUMENT, "past the device's limits"),
    ],
)
def test_bad_input_gets_a_status_and_a_message(toy, members, config, status, message):
    assert toy("scale", scale_args(**members), stream_config(**config)) == status
    assert message in toy.message


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        ("scale", (None, None)),
        ("scale_select", (None, None, Selection())),
        ("scale_select", (scale_args(), None, None)),
        ("scale_workspace_size", (scale_args(), None, None)),
        ("scale_describe", (scale_args(), None, None)),
        ("scale_candidates", (scale_args(), None, None, c_size_t(0), None)),
        ("scale_candidates", (scale_args(), None, None, c_size_t(1), byref(c_size_t()))),
        ("target_find", (None, byref(c_int32()))),
        ("target_find", (b"emu-gfx942", None)),
        ("device_count", (0, None)),
        ("device_query", (0, None)),
        ("device_alloc", (0, c_size_t(1), None)),
        ("device_copy", (0, None, b"x", c_size_t(1))),
        ("device_memset", (0, None, 0, c_size_t(1))),
    ],
)
def test_no_null_pointer_crashes(toy, function, arguments):
    assert toy(function, *arguments) == INVALID_ARGUMENT
    assert toy.message.endswith("is null")


def test_a_timed_call_reports_each_repeat_and_their_median(toy):
    args, y, expected = problem()
    median, times = c_float(), (c_float * 4)()
    config = stream_config(
        warmup=1, repeats=4, milliseconds=ctypes.pointer(median), repeat_milliseconds=times
    )
    assert toy("scale", args, config) == SUCCESS
    assert min(times) > 0
    assert median.value == pytest.approx(np.median(list(times)))
    np.testing.assert_array_equal(y, expected)
    assert toy("scale", scale_args(m=17, dtype=1), config) == NO_INSTANCE


def test_device_helpers(toy, workspace):
    read = ctypes.create_string_buffer(4)
    assert toy("device_memset", 0, c_void_p(workspace), ord("a"), c_size_t(4)) == SUCCESS
    assert toy("device_copy", 0, c_void_p(workspace), b"bc", c_size_t(2)) == SUCCESS
    assert toy("device_copy", 0, read, c_void_p(workspace), c_size_t(4)) == SUCCESS
    assert read.raw == b"bcaa"
    info = DeviceInfo(ctypes.sizeof(DeviceInfo))
    assert toy("device_query", 0, info) == SUCCESS
    assert (info.target, info.emulated, info.architecture) == (1, 1, b"emu-gfx942")
    assert toy("target_find", b"gfx942", byref(c_int32())) == INVALID_ARGUMENT
    assert toy.message == "no target is named gfx942; the library holds emu-gfx942"
