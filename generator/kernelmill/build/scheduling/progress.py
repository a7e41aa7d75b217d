"""What a build shows on standard error while it runs."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from kernelmill.build.request import BuildResult

LOG_LINE_SECONDS = 10


class Progress:
    """Shows nothing; a build that is called from Python uses this."""

    def say(self, message: str) -> None:
        pass

    @contextmanager
    def counting(self, activity: str, total: int) -> Iterator[Callable[[], None]]:
        """Yields the function to call, from any thread, after each of `total` steps."""
        yield lambda: None

    def finished(self, result: BuildResult) -> None:
        for warning in result.warnings:
            self.say(f"warning: {warning}")
        work = "up to date" if result.up_to_date else f"{result.compiled} compiled, {result.cached} cached"
        self.say(f"{result.instances} instances: {work}")


class LogProgress(Progress):
    """A line now and then, for a log file."""

    def say(self, message: str) -> None:
        print(message, file=sys.stderr, flush=True)

    @contextmanager
    def counting(self, activity: str, total: int) -> Iterator[Callable[[], None]]:
        start = shown = time.monotonic()
        counts = iter(range(1, total + 1))

        def advance() -> None:
            nonlocal shown
            done, now = next(counts), time.monotonic()
            if now - shown >= LOG_LINE_SECONDS:
                shown = now
                left = timedelta(seconds=round((now - start) / done * (total - done)))
                self.say(f"{activity}: {done}/{total}, {left} left")

        yield advance


class BarProgress(LogProgress):
    """A bar with the time left, for a terminal."""

    @contextmanager
    def counting(self, activity: str, total: int) -> Iterator[Callable[[], None]]:
        from rich import progress
        from rich.console import Console

        counts = (activity, progress.BarColumn(), progress.MofNCompleteColumn())
        columns = (*counts, progress.TimeRemainingColumn(), "left")
        with progress.Progress(
            *columns,
            console=Console(stderr=True),
            transient=True,
            refresh_per_second=2,
            speed_estimate_period=300,
        ) as bar:
            task = bar.add_task("", total=total)
            yield lambda: bar.advance(task)


def visible_progress() -> Progress:
    return BarProgress() if sys.stderr.isatty() else LogProgress()
