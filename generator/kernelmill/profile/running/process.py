"""A child process, seen from its parent. A crash or a hang becomes an error with its cause."""

import os
import signal
import subprocess
import sys
import tempfile
from multiprocessing import Pipe
from typing import IO, Any

from kernelmill.build.output.built import sanitizer_environment
from kernelmill.errors import KernelmillError
from kernelmill.profile.running.child import Setup

MAX_PRINTED_BYTES = 2**20
_START = "from kernelmill.profile.running.child import main; main()"
# One thread each, since several children make references at once. They keep the memory that they free,
# because getting new pages from the system is slow.
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**30)}


class Child:
    def __init__(self, setup: Setup) -> None:
        self._connection, theirs = Pipe()
        self._printed, self._log = (tempfile.TemporaryFile("a+b", buffering=0) for _ in range(2))  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-u", "-c", _START, str(theirs.fileno())],  # -u covers C's printf too
            stdin=subprocess.PIPE,
            stdout=self._printed,
            stderr=self._log,
            pass_fds=[theirs.fileno()],
            env=_ENVIRONMENT
            | os.environ
            | sanitizer_environment(setup.folder)
            | {"PYTHONPATH": os.pathsep.join(sys.path)},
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

    def take_printed(self) -> str:
        """What it has written to its standard output and error since the last call."""
        return _drained(self._printed) + _drained(self._log)

    def stop(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self.stop()
        self._process.communicate()
        self._connection.close()
        self._log.close()
        self._printed.close()

    def _cause_of_death(self) -> str:
        code = self._process.wait()
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - 8192))
        lines = self._log.read().decode(errors="replace").strip().splitlines()
        # A sanitizer's report has its gist on a line of its own.
        gist = [line for line in lines if line.startswith("SUMMARY:")] or lines[-1:]
        return ": ".join(([f"crashed ({signal.strsignal(-code)})"] if code < 0 else []) + gist) or "exited"


def _drained(file: IO[bytes]) -> str:
    if not (size := file.seek(0, os.SEEK_END)):
        return ""
    text = os.pread(file.fileno(), MAX_PRINTED_BYTES, 0).decode(errors="replace")
    file.truncate(0)
    return text + (f"\n(and {size - MAX_PRINTED_BYTES:,} more bytes)\n" if size > MAX_PRINTED_BYTES else "")
