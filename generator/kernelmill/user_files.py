"""Writes the files that a user names on a command line."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from kernelmill.errors import InputError, KernelmillError, Location


def is_stream(path: Path) -> bool:
    """A FIFO or a device: it takes what is written, and holds nothing to read or replace."""
    return path.exists() and not path.is_file()


def has_content(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def refuse_input_as_output(output: Path, option: str, inputs: Iterable[Path]) -> None:
    if output.is_file() and any(map(output.samefile, inputs)):
        raise InputError(f"is an input of this command; give {option} another name", Location(str(output)))


@contextmanager
def failures_of(path: Path) -> Iterator[None]:
    """Names the file in an error. A FIFO whose reader has left is a failure too."""
    try:
        yield
    except OSError as error:
        raise KernelmillError(f"{path}: cannot be written: {error.strerror}") from None


def write_output(path: Path, content: bytes) -> None:
    """A plain file is replaced whole or not at all, and keeps its mode. A link or a stream stays one."""
    with failures_of(path):
        if is_stream(path):
            path.write_bytes(content)
            return
        real = Path(os.path.realpath(path))
        if real.exists() and not os.access(real, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        real.parent.mkdir(parents=True, exist_ok=True)
        partial = real.with_name(f".{uuid.uuid4().hex}.partial")
        try:
            partial.write_bytes(content)
            if real.exists():
                shutil.copymode(real, partial)
            partial.replace(real)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def exclusive(path: Path, writer: str) -> Iterator[None]:
    """Keeps a second command from updating the same file, under any of its names."""
    if is_stream(path):
        yield
        return
    real = Path(os.path.realpath(path))
    lock = FileLock(real.with_name(f".{real.name}.lock"), blocking=False)
    try:
        real.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"another {writer} is writing it", Location(str(path))) from None
    try:
        yield
    finally:
        Path(lock.lock_file).unlink(missing_ok=True)
        lock.release()
