"""Turns on a GPU, so that sweeps which run at once never spoil each other's times."""

import hashlib
import os
import tempfile
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from filelock import FileLock

_POLL_SECONDS = 0.002
_NUMBERINGS = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")


def turn(ordinal: int, emulated: bool) -> AbstractContextManager[object]:
    """Waits until no other process of this user measures on that GPU."""
    if emulated:
        return nullcontext()
    device = hashlib.sha256(repr([ordinal, *map(os.environ.get, _NUMBERINGS)]).encode()).hexdigest()[:12]
    path = Path(tempfile.gettempdir()) / f"kernelmill-{os.getuid()}-gpu-{device}.lock"
    return FileLock(path).acquire(poll_interval=_POLL_SECONDS)
