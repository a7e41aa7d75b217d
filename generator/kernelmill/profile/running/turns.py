"""Turns on a GPU, so that sweeps which run at once never spoil each other's times."""

import os
import re
import tempfile
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from filelock import FileLock

_POLL_SECONDS = 0.002


def turn(bus_id: str) -> AbstractContextManager[object]:
    """Waits until no other process of this user measures on that GPU. An emulator has no bus id."""
    if not bus_id:
        return nullcontext()
    device = re.sub(r"\W", "-", bus_id.lower())
    path = Path(tempfile.gettempdir()) / f"kernelmill-{os.getuid()}-gpu-{device}.lock"
    return FileLock(path).acquire(poll_interval=_POLL_SECONDS)
