"""Telling whether a file has changed, and writing one so that no reader meets half of it."""

import os
import time
import uuid
from pathlib import Path

Stamp = tuple[int, int, int, int] | None
"""A file's size, modification time, change time and inode, behind any links; None when there is no file."""


def stamp(path: str | Path) -> Stamp:
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path costs more than the call, ten thousand times over)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def changed_since(now: Stamp, since_ns: int) -> bool:
    """A time in the future comes from a file server's clock, and is no sign of a change."""
    return now is not None and since_ns <= now[2] <= time.time_ns()


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)
