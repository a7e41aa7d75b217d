"""Holds a job back until the memory that its compiler is expected to need is free."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from kernelmill.build.reuse.history import UNKNOWN_PEAK_BYTES, History
from kernelmill.build.scheduling.machine import Capacity
from kernelmill.build.units import Unit


class MemoryBudget:
    """It expects of a compile the highest peak of its kernel so far, in earlier builds or in this one."""

    def __init__(self, capacity: Capacity, history: History, units: list[Unit]) -> None:
        self._capacity = capacity
        one_of_each = {unit.group: unit for unit in units}
        self._peaks = {group: history.peak_bytes(unit) for group, unit in one_of_each.items()}
        self._running: list[Unit] = []
        self._changed = threading.Condition()

    def jobs(self) -> int:
        """How many of the hungriest compilers fit at once."""
        return self._capacity.jobs(
            max((peak or UNKNOWN_PEAK_BYTES for peak in self._peaks.values()), default=0)
        )

    def observe(self, unit: Unit, peak_bytes: float) -> None:
        with self._changed:
            self._peaks[unit.group] = max(self._peaks[unit.group], peak_bytes)
            self._changed.notify_all()

    @contextmanager
    def room_for(self, unit: Unit) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: self._fits(unit))
            self._running.append(unit)
        try:
            yield
        finally:
            with self._changed:
                self._running.remove(unit)
                self._changed.notify_all()

    def _fits(self, unit: Unit) -> bool:
        """A compile that is too large for the whole budget still gets its try, alone."""
        needed = sum(self._peaks[each.group] or UNKNOWN_PEAK_BYTES for each in (*self._running, unit))
        has_core = len(self._running) < self._capacity.cores
        return not self._running or (has_core and needed <= self._capacity.usable_bytes)
