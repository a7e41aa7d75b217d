"""Turns on a GPU. While one process measures, the others make their next problem's inputs and reference."""

import hashlib
import os
import tempfile
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from filelock import FileLock

from kernelmill.blueprint.model import Target
from kernelmill.build.machine import capacity
from kernelmill.profile.jobs import Job

MAX_WORKERS_ON_A_GPU = 4
_CORES_FOR_A_WORKER = 2
_POLL_SECONDS = 0.002
_NUMBERINGS = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")


def turn(ordinal: int, emulated: bool) -> AbstractContextManager[object]:
    """Waits until no other process of this user measures on that GPU, in this sweep or in another."""
    if emulated:
        return nullcontext()
    device = hashlib.sha256(repr([ordinal, *map(os.environ.get, _NUMBERINGS)]).encode()).hexdigest()[:12]
    path = Path(tempfile.gettempdir()) / f"kernelmill-{os.getuid()}-gpu-{device}.lock"
    return FileLock(path).acquire(poll_interval=_POLL_SECONDS)


def workers_on_each(devices: int, target: Target, jobs: list[Job]) -> int:
    """One on an emulator, whose times the others would spoil; and one where a problem's size is unknown."""
    sizes = [job.work.bytes for job in jobs if job.work]
    if target.emulated or len(sizes) < len(jobs):
        return 1
    room = capacity()
    most = min(len(jobs), room.cores // _CORES_FOR_A_WORKER, room.jobs(2 * max(sizes)))
    return max(1, min(MAX_WORKERS_ON_A_GPU, most // devices))
