"""The emulator is strict: what is right on a GPU only by luck is wrong here."""

import struct

import numpy as np
import pytest
from toy.calls import DEVICE_ERROR, SUCCESS, TOY, CLibrary

BEHAVIOURS = ("barrier", "no_barrier", "early_return", "exchange", "copies", "deadlock", "overrun")
POISON, UNTOUCHED = -1, 0x11223344
THREADS = np.arange(128)
OPPOSITE = (THREADS + 64) % 128


@pytest.fixture(scope="module")
def library(build_library):
    return CLibrary(build_library(TOY / "probe_library.yaml"))


def probe(library, behaviour, status=SUCCESS):
    """What each thread of two blocks wrote."""
    out = np.full((2, 128), UNTOUCHED, np.int32)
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


@pytest.mark.parametrize(
    ("behaviour", "message"),
    [
        ("deadlock", "probe: probe_deadlock: in block (0, 0, 0), deadlock: thread 5 waits at a barrier"),
        ("overrun", "probe: probe_overrun: a thread wrote past the 512 bytes of shared memory"),
    ],
)
def test_a_fault_is_a_status_and_the_next_call_works(library, behaviour, message):
    probe(library, behaviour, DEVICE_ERROR)
    assert library.message.startswith(message)
    assert (probe(library, "barrier") == OPPOSITE).all()
