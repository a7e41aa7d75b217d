"""A profile CSV on disk. Each row is written as soon as it is known, so a sweep can resume from it."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from kernelmill.build.files import write_atomically
from kernelmill.errors import InputError, Location
from kernelmill.profile.rows import COLUMNS, VERSION, Row

_ELSEWHERE = "give --csv another name, or replace it with --overwrite"


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_name(f".{path.name}.lock"), blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise InputError("another sweep is writing it", Location(str(path))) from None
    try:
        yield
    finally:
        Path(lock.lock_file).unlink(missing_ok=True)
        lock.release()


def read_rows(path: Path) -> tuple[list[str], list[Row]]:
    """The columns and rows of a CSV as the profiler wrote it, less a last row that was cut short."""
    if not path.exists() or path.stat().st_size == 0:
        return [], []
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            columns, *lines = (line for line in csv.reader(file) if any(line))
    except (ValueError, csv.Error):
        columns, lines = [], []
    if not set(COLUMNS) <= set(columns):
        raise InputError(f"is not a profile as kernelmill writes it; {_ELSEWHERE}", Location(str(path)))
    if lines and len(lines[-1]) < len(columns):
        lines.pop()
    if any(len(line) != len(columns) or line[columns.index("version")] != str(VERSION) for line in lines):
        raise InputError(f"has rows that are not of version {VERSION}; {_ELSEWHERE}", Location(str(path)))
    return columns, [dict(zip(columns, line, strict=True)) for line in lines]


def _text(columns: Sequence[str], rows: Sequence[Row]) -> bytes:
    text = io.StringIO()
    csv.DictWriter(text, columns, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


@contextmanager
def appending(path: Path, columns: Sequence[str], kept: Sequence[Row]) -> Iterator[Callable[[Row], object]]:
    write_atomically(path, _text(columns, [{name: name for name in columns}, *kept]))
    with path.open("ab", buffering=0) as file:
        yield lambda row: file.write(_text(columns, [row]))
