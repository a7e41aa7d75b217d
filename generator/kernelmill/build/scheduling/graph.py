"""The SCons graph of a build: a node for each compile that the cache does not answer, and the link.

The cache has already decided what is out of date, by content, so SCons scans and signs nothing.
"""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

import SCons.Node
import SCons.Taskmaster
import SCons.Taskmaster.Job

from kernelmill.build.session import Session
from kernelmill.errors import KernelmillError

USUAL_STACK_SIZE = 0  # SCons's own choice is too small for rendering and linking


class _Step(SCons.Node.Node):  # type: ignore[misc]
    def __init__(self, work: Callable[[], None]) -> None:
        super().__init__()
        self.work = work


def run(session: Session) -> None:
    errors: list[BaseException] = []

    class Task(SCons.Taskmaster.AlwaysTask):  # type: ignore[misc]
        make_ready = SCons.Taskmaster.Task.make_ready_all
        executed = SCons.Taskmaster.Task.executed_without_callbacks

        def execute(self) -> None:
            self.node.work()

        def failed(self) -> None:
            errors.append(self.exc_info()[1])
            self.fail_stop()

    link = _Step(session.finish)
    link.add_dependency([_Step(partial(session.compile, unit)) for unit in session.pending])
    taskmaster = SCons.Taskmaster.Taskmaster([link], Task)
    jobs = SCons.Taskmaster.Job.NewParallel(taskmaster, session.jobs, USUAL_STACK_SIZE)
    session.interrupted = jobs.interrupted

    def stop() -> None:
        taskmaster.stop()
        jobs.interrupted.set()

    with _on_signals(stop):
        jobs.start()
    if jobs.interrupted():
        raise KernelmillError("interrupted; the next build goes on from what is in the cache")
    if errors:
        raise errors[0]


@contextmanager
def _on_signals(stop: Callable[[], None]) -> Iterator[None]:
    """Signals reach only the main thread. In another they stay the application's affair."""
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(number) not in (signal.SIG_IGN, None):  # as under nohup
                    restore.callback(signal.signal, number, signal.signal(number, lambda *_: stop()))
        yield
