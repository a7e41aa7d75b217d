"""Keeps one child process alive on one device, and turns its crashes and hangs into rows."""

from collections import Counter, deque
from collections.abc import Iterator

from kernelmill.errors import KernelmillError
from kernelmill.profile.jobs import Job, Run
from kernelmill.profile.running.child import Setup
from kernelmill.profile.running.measure import Measurement
from kernelmill.profile.running.process import Child
from kernelmill.profile.running.turns import turn


class Worker:
    """Raises at once if its device cannot run the target."""

    def __init__(self, setup: Setup) -> None:
        self._setup, self._stopped = setup, False
        self._child: Child | None = None
        self._failures: Counter[str] = Counter()
        self.device = self._bus_id = ""
        try:
            self._alive()
        except KernelmillError:
            self.close()
            raise

    def measure(self, job: Job, reference: bytes = b"") -> Iterator[Measurement]:
        """One for each of the job's runs, unless the worker is stopped. `reference` is a helper's."""
        runs = deque(job.runs)
        while runs and not self._stopped:
            try:
                reference = reference or self._alive().ask(("reference", job.problem, job.work))
                yield from self._until_a_failure(reference, runs)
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
            child.stop()

    def close(self) -> None:
        if self._child:
            self._child.close()
        self._child = None

    def _until_a_failure(self, reference: bytes, runs: deque[Run]) -> Iterator[Measurement]:
        child = self._alive()
        with turn(self._bus_id):
            child.ask(("upload", reference))
            while runs:
                run = runs.popleft()
                if self._failures[run.instance] == self._setup.max_failures:
                    yield Measurement("failed", self.device, message="not run again (see --max-failures)")
                    continue
                try:
                    measurement = child.ask(("measure", run.instances), self._setup.timeout)
                    yield measurement._replace(printed=child.take_printed())
                except KernelmillError as error:
                    self._failures[run.instance] += 1
                    printed = child.take_printed()
                    self.close()  # a device error spoils a GPU context for good
                    if not self._stopped:
                        yield Measurement("failed", self.device, message=str(error), printed=printed)
                    return
            child.ask(("release",))

    def _alive(self) -> Child:
        if self._stopped:
            raise KernelmillError("interrupted")
        if self._child is None:
            self._child = Child(self._setup)
            self.device, self._bus_id = self._child.ask(("open",))
        return self._child
