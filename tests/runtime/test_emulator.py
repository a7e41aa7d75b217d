"""The emulator is strict: what is right on a GPU only by luck is wrong here."""

import struct

import numpy as np
import pytest
from toy.calls import DEVICE_ERROR, SUCCESS, TOY, CLibrary

from kernelmill.build.compilers.flags import host_fma_flags

BEHAVIOURS = ("barrier", "no_barrier", "early_return", "exchange", "copies", "deadlock", "overrun")
BEHAVIOURS += ("arithmetic", "subnormal_product", "partial_product")
POISON, UNTOUCHED = -1, 0x11223344
THREADS = np.arange(128)
OPPOSITE = (THREADS + 64) % 128


@pytest.fixture(scope="module")
def library(build_library):
    return CLibrary(build_library(TOY / "probe_library.yaml"))


def probe(library, behaviour, status=SUCCESS, start=()):
    """What each thread of two blocks wrote."""
    out = np.full((2, 128), UNTOUCHED, np.int32)
    out[0, : len(start)] = start
    args = struct.pack("NiP", struct.calcsize("NiP"), BEHAVIOURS.index(behaviour), out.ctypes.data)
    assert library("probe", args, None) == status, library.message
    return out


def test_a_barrier_orders_the_waves(library):
    assert (probe(library, "barrier") == OPPOSITE).all()


def test_without_a_barrier_each_wave_in_turn_reads_poison(library):
    first, second = probe(library, "no_barrier")
    assert (first == np.where(THREADS < 64, POISON, OPPOSITE)).all()
    assert (second == np.where(THREADS < 64, OPPOSITE, POISON)).all()


def test_lanes_that_returned_do_not_hold_up_a_barrier(library):
    expected = np.where(THREADS % 3 == 0, UNTOUCHED, np.where(OPPOSITE % 3 == 0, POISON, OPPOSITE))
    assert (probe(library, "early_return") == expected).all()


def test_an_exchange_does_not_overwrite_the_one_before(library):
    assert (probe(library, "exchange") == THREADS // 64 * 64 + (THREADS + 2) % 64).all()


def test_a_copy_poisons_its_destination_and_lands_only_at_its_wait(library):
    steps = probe(library, "copies")[0, 2:8].reshape(3, 2)
    assert steps.tolist() == [[POISON, POISON], [UNTOUCHED, POISON], [UNTOUCHED, UNTOUCHED & 0xFFFF]]


def test_arithmetic_is_that_of_a_gpu(library):
    near_one, subnormal, signalling_nan, minus_zero = 0x3F800800, 0x00000100, 0x7F800001, -(2**31)
    start = [near_one, near_one, 0x00800000, subnormal, signalling_nan, signalling_nan, minus_zero, subnormal]
    fused, contracted, *rest = probe(library, "arithmetic", start=start)[0, :8].view(np.float32)
    assert np.array(rest).tobytes() == np.float32([0, 0, 3, 3, 0, -np.inf]).tobytes()
    assert np.float32(2**-126) * np.float32(0.5) > 0, "the caller's own arithmetic keeps its subnormals"
    assert fused == 2**-11 + 2**-24
    assert contracted == (fused if "-mfma" in host_fma_flags() else 2**-11)


@pytest.mark.parametrize(("target", "products"), [("emu-gfx942", [2**-24, 2**-6]), ("emu-gfx90a", [0, 0])])
def test_only_gfx90a_multiplies_subnormals_as_zero(build_library, target, products):
    library = CLibrary(build_library(TOY / "probe_library.yaml", target))
    assert probe(library, "subnormal_product")[0, [0, 64]].view(np.float32).tolist() == products


@pytest.mark.parametrize(
    ("behaviour", "message"),
    [
        ("deadlock", "probe: probe_deadlock: in block (0, 0, 0), deadlock: thread 5 waits at a barrier"),
        ("partial_product", "probe: probe_partial_product: in block (0, 0, 0), thread 0 is at a matrix"),
        ("overrun", "probe: probe_overrun: a thread wrote past the 512 bytes of shared memory"),
    ],
)
def test_a_fault_is_a_status_and_the_next_call_works(library, behaviour, message):
    probe(library, behaviour, DEVICE_ERROR)
    assert library.message.startswith(message)
    assert (probe(library, "barrier") == OPPOSITE).all()
