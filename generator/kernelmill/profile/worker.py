"""Keeps one child process alive on one device, and turns its crashes and hangs into rows."""

import os
import signal
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Iterator
from multiprocessing import Pipe
from typing import Any

from kernelmill.errors import KernelmillError
from kernelmill.profile.child import Setup
from kernelmill.profile.jobs import Job, Run
from kernelmill.profile.measure import Measurement
from kernelmill.profile.turns import turn

_START = "from kernelmill.profile.child import main; main()"
_FEW_THREADS = {"OPENBLAS_NUM_THREADS": "2"}  # several children make their references at once


class _Child:
    def __init__(self) -> None:
        self._connection, theirs = Pipe()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115  (`close` closes it)
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, str(theirs.fileno())],
            stdin=subprocess.PIPE,
            stdout=self._log,
            stderr=self._log,
            pass_fds=[theirs.fileno()],
            env=_FEW_THREADS | os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            start_new_session=True,
        )
        theirs.close()

    def ask(self, message: object, timeout: float | None = None) -> Any:
        try:
            self._connection.send(message)
            if self._connection.poll(timeout):
                return self._connection.recv()
        except (EOFError, OSError):
            raise KernelmillError(self._cause_of_death()) from None
        raise KernelmillError(f"hung: no result within {timeout:g} s (see --timeout)")

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self.kill()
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


class Worker:
    """Raises at once if its device cannot run the target."""

    def __init__(self, setup: Setup) -> None:
        self._setup, self._stopped = setup, False
        self._child: _Child | None = None
        self.device = ""
        try:
            self._alive()
        except KernelmillError:
            self.close()
            raise

    def measure(self, job: Job) -> Iterator[Measurement]:
        """One for each of the job's runs, unless the worker is stopped."""
        runs = deque(job.runs)
        while runs and not self._stopped:
            try:
                yield from self._until_a_failure(job, runs)
            except KernelmillError as error:
                self.close()
                while runs and not self._stopped:
                    runs.popleft()
                    yield Measurement(
                        "failed", self.device, message=f"the problem could not be set up: {error}"
                    )

    def stop(self) -> None:
        """From any thread."""
        self._stopped = True
        if child := self._child:
            child.kill()

    def close(self) -> None:
        if self._child:
            self._child.close()
        self._child = None

    def _until_a_failure(self, job: Job, runs: deque[Run]) -> Iterator[Measurement]:
        child = self._alive()
        child.ask(("prepare", job.problem, job.work))
        with turn(self._setup.ordinal, self._setup.emulated):
            child.ask(("upload",))
            while runs:
                try:
                    yield child.ask(("measure", runs.popleft().instances), self._setup.timeout)
                except KernelmillError as error:
                    self.close()  # a device error spoils a GPU context for good
                    if not self._stopped:
                        yield Measurement("failed", self.device, message=str(error))
                    return
            child.ask(("release",))

    def _alive(self) -> _Child:
        if self._stopped:
            raise KernelmillError("interrupted")
        if self._child is None:
            self._child = _Child()
            self.device = self._child.ask(self._setup)
        return self._child
