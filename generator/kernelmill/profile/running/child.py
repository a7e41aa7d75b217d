"""The process that runs instances, so that one which crashes or hangs takes nothing else with it."""

import ctypes
import os
import pickle
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from kernelmill.blueprint.model import Target
from kernelmill.errors import KernelmillError
from kernelmill.library.device import DeviceMemory, device_count
from kernelmill.library.loader import Library
from kernelmill.profile.running.margins import MemoryWithMargins
from kernelmill.profile.running.measure import Bench
from kernelmill.profile.running.reference import make_reference
from kernelmill.profile.settings import Settings


class Setup(NamedTuple):
    """The first message."""

    folder: Path
    operator: str
    target: str
    settings: Settings
    timeout: float
    max_failures: int | None = None
    ordinal: int = 0


def serve(connection: Connection) -> None:
    setup: Setup = connection.recv()
    library = Library(setup.folder, setup.target)
    operator, target = library.operator(setup.operator), library.current_target()
    memory = bench = None
    while True:
        answer: object = None
        match connection.recv():
            case ("reference", problem, work):
                answer = pickle.dumps(make_reference(operator, target, setup.settings, problem, work))
            case ("open",):
                # AddressSanitizer sees reads too, but only those that leave an allocation.
                kind = DeviceMemory if hasattr(ctypes.CDLL(None), "__asan_init") else MemoryWithMargins
                memory = kind(library.native, target, setup.ordinal)
                answer = memory.info.name.decode(), memory.info.bus_id.decode()
            case ("list",):
                answer = _usable_devices(library, target)
            case ("upload", reference) if memory:
                bench = Bench(operator, memory, setup.settings, pickle.loads(reference))
            case ("measure", instances) if bench:
                answer = bench.measure(instances)
            case ("release",) if memory:
                memory.free()
        connection.send(answer)


def _usable_devices(library: Library, target: Target) -> dict[int, str]:
    """Bus ids by ordinal."""
    found = {}
    for ordinal in range(device_count(library.native, target)):
        with suppress(KernelmillError):
            found[ordinal] = DeviceMemory(library.native, target, ordinal).info.bus_id.decode()
    return found


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        serve(Connection(int(sys.argv[1])))
    except (KernelmillError, MemoryError) as error:
        sys.exit(" ".join(str(error).split()))
