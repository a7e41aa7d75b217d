"""The shipped operators' own checks, through the C interface, where Python's checks are not in the way."""

import ctypes

import numpy as np
import pytest
from toy.calls import INVALID_ARGUMENT

import kernelmill
from kernelmill.library.memory import View
from kernelmill.library.native import Selection

HEADS, ROWS = np.zeros((1, 2, 8, 32), np.float16), np.zeros((2, 16), np.float16)
CALLS = {
    "add_rmsnorm2d_rdquant": (ROWS, ROWS, ROWS[0]),
    "fmha_fwd": (HEADS,) * 3,
    "fmha_bwd": (*(HEADS,) * 5, np.zeros((1, 2, 8), np.float32)),
}
OPTIONAL = {("add_rmsnorm2d_rdquant", "x"), ("fmha_fwd", "lse")}
SIZES = {"m", "n", "batch", "heads_q", "heads_k", "seqlen_q", "seqlen_k", "hdim_q", "hdim_v"}


@pytest.fixture(scope="module")
def library(build_library):
    """Arguments are checked before an instance is looked for, so one is enough."""
    only = "kernel == 'fmha_fwd_combine' and dtype == 'fp16' and hdim == 32 and mode == 'batch'"
    return kernelmill.load(build_library("full", only=only))


def spoilt(operator, arguments):
    for name, value in arguments.items():
        if name in SIZES:
            yield name, -1
        if isinstance(value, View) and (operator, name) not in OPTIONAL:
            yield name, None
        if isinstance(value, View) and value.array.itemsize > 1:
            yield name, value._replace(pointer=value.pointer + 1)


@pytest.mark.parametrize("name", CALLS)
def test_null_pointers_negative_sizes_and_misalignment_are_named(library, name):
    operator = library.operator(name)
    good = operator.prepare(*CALLS[name]).arguments

    def status(arguments):
        return operator.selection(operator.struct.pack(arguments), None, ctypes.byref(Selection()))

    assert status(good) != INVALID_ARGUMENT
    cases = list(spoilt(name, good))
    assert len(cases) > 10
    for member, value in cases:
        assert status({**good, member: value}) == INVALID_ARGUMENT, (member, value is None)
        assert member in str(library.native.error(INVALID_ARGUMENT)).removeprefix(f"{name}: ")
