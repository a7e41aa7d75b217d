"""Writing files so that a reader, or the next build, never meets half of one."""

import os
import time
import uuid
from pathlib import Path

Stamp = tuple[int, int, int] | None
"""A file's size, modification time and change time; None when there is no such file."""


def stamp(path: str | Path) -> Stamp:
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path costs more than the call, ten thousand times over)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def changed_since(now: Stamp, since_ns: int) -> bool:
    """A time in the future comes from a file server's clock, and is no sign of a change."""
    return now is not None and since_ns <= now[2] <= time.time_ns()


def write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
