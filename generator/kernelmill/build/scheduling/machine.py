"""How many compilers this machine, or this container, can hold at once."""

import math
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

MEMORY_SHARE = 0.8
"""The part of the free memory that compilers may take; the rest covers a peak above the recorded one."""


@dataclass(frozen=True)
class Capacity:
    cores: int
    free_bytes: int

    @property
    def usable_bytes(self) -> float:
        return self.free_bytes * MEMORY_SHARE

    def jobs(self, peak_bytes: float) -> int:
        """The job count for compilers that each need up to `peak_bytes`."""
        return max(1, min(self.cores, int(self.usable_bytes / max(peak_bytes, 1))))


def capacity(root: Path = Path("/")) -> Capacity:
    """The cores and memory left to this process. `root` is where /proc and /sys are found."""
    groups = list(_control_groups(root))
    cores = min(len(os.sched_getaffinity(0)), *map(_core_quota, groups), math.inf)
    free = min(psutil.virtual_memory().available, *map(_memory_left, groups), math.inf)
    return Capacity(max(1, math.ceil(cores)), max(0, int(free)))


def _control_groups(root: Path) -> Iterator[Path]:
    """This process's cgroup folders, of version 1 and 2, with their ancestors, whose limits bind too."""
    for line in _read(root / "proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers or {"cpu", "memory"} & set(controllers.split(",")):
            own = Path(path.lstrip("/"))
            yield from (root / "sys/fs/cgroup" / controllers / group for group in (own, *own.parents))


def _core_quota(group: Path) -> float:
    version_1 = [_read(group / "cpu.cfs_quota_us"), _read(group / "cpu.cfs_period_us")]
    quota, period = _read(group / "cpu.max").split() or version_1
    return int(quota) / int(period) if quota.isdigit() else math.inf


def _memory_left(group: Path) -> float:
    limits = [_read(group / name) for name in ("memory.max", "memory.high", "memory.limit_in_bytes")]
    limit = min((int(text) for text in limits if text.isdigit()), default=math.inf)
    used = int(_read(group / "memory.current") or _read(group / "memory.usage_in_bytes") or 0)
    counters = dict(line.split() for line in _read(group / "memory.stat").splitlines())
    # Idle file pages count as used, but the kernel gives them up on demand.
    return limit - used + int(counters.get("total_inactive_file", counters.get("inactive_file", 0)))


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""
