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
from kernelmill.profile.measure import Bench
from kernelmill.profile.settings import Settings


class Setup(NamedTuple):
    """The first message. Then each is a problem with its work, or a run's instances."""

    folder: Path
    operator: str
    target: str
    settings: Settings
    timeout: float
    ordinal: int = 0


def serve(connection: Connection) -> None:
    setup: Setup = connection.recv()
    library = Library(setup.folder, setup.target)
    memory = DeviceMemory(library.native, library.current_target(), setup.ordinal)
    connection.send(memory.info.name.decode())
    while True:
        match connection.recv():
            case ("prepare", problem, work):
                bench = None  # the last problem's arrays go before the next one's come
                bench = Bench(library.operator(setup.operator), memory, setup.settings, problem, work)
                connection.send(None)
            case ("measure", instances) if bench:
                connection.send(bench.measure(instances))


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        serve(Connection(int(sys.argv[1])))
    except (KernelmillError, MemoryError) as error:
        sys.exit(" ".join(str(error).split()))
