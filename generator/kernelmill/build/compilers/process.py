"""Runs one compiler, measures it, and stops it when it hangs."""

import os
import re
import resource
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

FIRST_LOOK_SECONDS = 0.02
LOOK_SECONDS = 0.1
SIGNAL_SECONDS = 10
MAX_OUTPUT_BYTES = 1 << 20
SETTINGS = {
    "TMPDIR": ".",
    "CCACHE_NODIRECT": "1",  # ccache's direct mode misses a new header that hides an old one
}


@dataclass(frozen=True)
class Finished:
    fault: str | None
    """How it went wrong, worded to follow "the compiler"; None for success."""
    output: str
    cpu_seconds: float
    peak_bytes: int


def run_process(
    argv: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    timeout: float,
    cancelled: Callable[[], bool] = lambda: False,
) -> Finished:
    """Run `argv` in `folder`. It stays in our process group, so whatever stops the group stops it too."""
    deadline = time.monotonic() + timeout
    # The linker would make an rpath of this one, and tie the library to this machine.
    inherited = {name: value for name, value in os.environ.items() if name != "LD_RUN_PATH"}
    # A file, unlike a pipe, neither fills up nor is held open by a killed compiler's children.
    with tempfile.TemporaryFile(dir=folder) as log:
        process = subprocess.Popen(
            argv,
            cwd=folder,
            env={**inherited, **SETTINGS, **environment},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        watch = _Watch(process.pid, timeout, deadline, cancelled)
        watch.start()
        # Wait without reaping, so that the watch can never meet another process under this id.
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        watch.finish()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        log.seek(0)
        output = log.read(MAX_OUTPUT_BYTES).decode(errors="replace")
    fault = watch.fault or _fault(process.returncode)
    return Finished(fault, output, usage.ru_utime + usage.ru_stime, _peak(usage, watch.peak_bytes))


def _fault(code: int) -> str | None:
    if code == 0:
        return None
    if code > 0:
        return f"failed with exit status {code}"
    hint = "; if memory ran out, lower -j" if -code == signal.SIGKILL else ""
    return f"was killed by signal {-code} ({signal.strsignal(-code)}){hint}"


def _peak(usage: resource.struct_rusage, sampled: int) -> int:
    # Linux starts a child's ru_maxrss at its parent's, so it is the child's own only when it is higher.
    ours = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return max(sampled, usage.ru_maxrss * 1024 if usage.ru_maxrss > ours else 0)


class _Watch(threading.Thread):
    """Samples a process's memory, and kills it with its descendants when it is late or no longer wanted."""

    def __init__(self, pid: int, timeout: float, deadline: float, cancelled: Callable[[], bool]) -> None:
        super().__init__(daemon=True)
        self._pid, self._timeout, self._cancelled = pid, timeout, cancelled
        self._deadline = deadline
        self._ended = threading.Event()
        self.peak_bytes = 0
        self.fault: str | None = None

    def run(self) -> None:
        pause = FIRST_LOOK_SECONDS
        while not self._ended.wait(pause):
            pause = min(2 * pause, LOOK_SECONDS)
            self.peak_bytes = max(self.peak_bytes, _largest_peak(self._pid))
            if self._cancelled():
                return self._kill("was interrupted")
            if time.monotonic() > self._deadline:
                return self._kill(f"hung: it was stopped after {self._timeout:g} s (see --timeout)")
        return None

    def finish(self) -> None:
        self._ended.set()
        self.join()

    def _kill(self, fault: str) -> None:
        self.fault = fault
        # Each is frozen before its children are listed, so that none starts another unseen.
        family = [psutil.Process(self._pid)]
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
                _wait_for(
                    process, psutil.STATUS_STOPPED, psutil.STATUS_DISK_SLEEP
                )  # one that waits in vfork cannot be stopped
                family += process.children()
        for process in reversed(family):
            with suppress(psutil.NoSuchProcess):
                process.kill()
                _wait_for(process, psutil.STATUS_DEAD)


def _wait_for(process: psutil.Process, *statuses: str) -> None:
    """A signal takes effect only when its process next runs. One that is stuck in the kernel is left."""
    deadline = time.monotonic() + SIGNAL_SECONDS
    while process.status() not in (*statuses, psutil.STATUS_ZOMBIE) and time.monotonic() < deadline:
        time.sleep(0.005)


def _largest_peak(pid: int) -> int:
    """The highest resident size that `pid` or a living descendant has reached."""
    peaks = [0]
    with suppress(OSError):  # it has just ended
        sizes = re.findall(rb"Vm(?:HWM|RSS):\s*(\d+) kB", Path(f"/proc/{pid}/status").read_bytes())
        peaks += [int(size) * 1024 for size in sizes]
        children = Path(f"/proc/{pid}/task/{pid}/children").read_bytes().split()
        peaks += [_largest_peak(int(child)) for child in children]
    return max(peaks)
