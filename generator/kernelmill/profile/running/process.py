"""A child process, seen from its parent. A crash or a hang becomes an error with its cause."""

import os
import signal
import subprocess
import sys
import tempfile
from multiprocessing import Pipe
from typing import Any

from kernelmill.errors import KernelmillError
from kernelmill.profile.running.child import Setup

_START = "from kernelmill.profile.running.child import main; main()"
# Several children make references at once. Each keeps the memory that it frees: new pages are slow.
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**30)}


class Child:
    def __init__(self, setup: Setup) -> None:
        self._connection, theirs = Pipe()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  (`close` closes it)
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, str(theirs.fileno())],
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
            pass_fds=[theirs.fileno()],
            env=_ENVIRONMENT | os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,
        )
        self._connection.send(setup)
        theirs.close()

    def ask(self, message: object, timeout: float | None = None) -> Any:
        try:
            self._connection.send(message)
            if self._connection.poll(timeout):
                return self._connection.recv()
        except (EOFError, OSError):
            raise KernelmillError(self._cause_of_death()) from None
        raise KernelmillError(f"hung: no result within {timeout:g} s (see --timeout)")

    def stop(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self.stop()
        self._process.communicate()
        self._connection.close()
        self._log.close()

    def _cause_of_death(self) -> str:
        code = self._process.wait()
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 1000))
        last_line = self._log.read().decode(errors="replace").strip().splitlines()[-1:]
        return (
            ": ".join(([f"crashed ({signal.strsignal(-code)})"] if code < 0 else []) + last_line) or "exited"
        )
