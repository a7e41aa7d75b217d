"""The process that runs instances, so that one which crashes or hangs takes nothing else with it."""

import os
import sys
import threading
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from kernelmill.errors import KernelmillError
from kernelmill.library.device import DeviceMemory
from kernelmill.library.loader import Library
from kernelmill.profile.measure import Bench, Reference
from kernelmill.profile.settings import Settings


class Setup(NamedTuple):
    """The first message. For each problem there follow prepare, upload, measure for each run, and release."""

    folder: Path
    operator: str
    target: str
    settings: Settings
    timeout: float
    emulated: bool
    ordinal: int = 0


def serve(connection: Connection) -> None:
    setup: Setup = connection.recv()
    library = Library(setup.folder, setup.target)
    memory = DeviceMemory(library.native, library.current_target(), setup.ordinal)
    connection.send(memory.info.name.decode())
    reference = bench = None
    while True:
        answer = None
        match connection.recv():
            case ("prepare", problem, work):
                reference = bench = None  # the last problem's arrays go before the next one's come
                operator = library.operator(setup.operator)
                reference = Reference(operator, memory.target, setup.settings, problem, work)
            case ("upload",) if reference:
                bench = Bench(reference, memory)
            case ("measure", instances) if bench:
                answer = bench.measure(instances)
            case ("release",):
                memory.free()
        connection.send(answer)


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        serve(Connection(int(sys.argv[1])))
    except (KernelmillError, MemoryError) as error:
        sys.exit(" ".join(str(error).split()))
