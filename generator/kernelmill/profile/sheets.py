"""The one reader of CSV files: their cells as text, however a spreadsheet saved them."""

import csv
import io
import re
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from kernelmill.errors import InputError, Location

MAX_CELLS = 30_000_000
MAX_LINES = 1_000_000
MAX_LINE_BYTES = 2**20
MAX_TITLE_LINES = 50
_SEPARATORS = ",;\t|"


class Sheet(NamedTuple):
    header: list[str]
    header_line: int
    rows: dict[int, list[str]]  # by line number, without empty rows and repeats of the header
    separator: str
    unended_line: int | None  # the last line, if no line break follows it


def folded(name: str) -> str:
    """A column's name without the differences of case, spacing and dashes."""
    return re.sub(r"[\s-]+", "_", name.strip().strip('"').strip().lstrip("-")).lower()


def read_sheet(path: Path, is_column: Callable[[str], bool], megabytes: int) -> Sheet | None:
    """The header is the first line with the most names that `is_column` knows. None if no line has one."""
    content, location = _content(path, megabytes), Location(str(path))
    text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig", errors="replace", newline="")
    line_count = max(content.count(b"\n"), content.count(b"\r"))
    if line_count > MAX_LINES:
        raise InputError(f"has more than {MAX_LINES:,} lines; split it", location)
    if _has_a_long_line(content):
        raise InputError(f"has a line of more than {MAX_LINE_BYTES // 2**20} MB, so it is no table", location)
    if (found := _find_header(list(islice(text, MAX_TITLE_LINES)), is_column)) is None:
        return None
    start, separator = found
    text.seek(0)
    reader = csv.reader(islice(text, start, None), delimiter=separator, skipinitialspace=True, strict=True)
    rows: dict[int, list[str]] = {}
    shared: dict[str, str] = {}  # most cells repeat, and one copy of each saves most of the memory
    cells, unended = 0, not content.endswith((b"\n", b"\r"))
    header: list[str] = []
    try:
        header = next(reader)
        for row in reader:
            if (cells := cells + max(len(row), len(header))) > MAX_CELLS:
                raise InputError(f"has more than {MAX_CELLS:,} cells; split it", location)
            if any(map(str.strip, row)) and [row[0].lstrip("\ufeff"), *row[1:]] != header:
                rows[start + reader.line_num] = [shared.setdefault(cell, cell) for cell in row]
    except csv.Error as error:
        line = max(rows, default=start + 1) + 1
        if not (header and unended and line == start + reader.line_num):
            raise InputError(
                f"is not valid CSV: {error}; check the quotes", Location(str(path), line)
            ) from None
        return Sheet(header, start + 1, rows | {line: []}, separator, line)  # cut inside a quoted cell
    return Sheet(header, start + 1, rows, separator, start + reader.line_num if unended else None)


def _content(path: Path, megabytes: int) -> bytes:
    with path.open("rb") as file:
        if path.stat().st_size <= megabytes * 2**20:  # a pipe has no size, so what is read counts too
            content = file.read(megabytes * 2**20 + 1)
            if len(content) <= megabytes * 2**20:
                return content
    raise InputError(f"is larger than {megabytes} MB, the most that is read; split it", Location(str(path)))


def _has_a_long_line(content: bytes) -> bool:
    blocks = (content[start : start + MAX_LINE_BYTES] for start in range(0, len(content), MAX_LINE_BYTES))
    return any(len(each) == MAX_LINE_BYTES and b"\n" not in each and b"\r" not in each for each in blocks)


def _find_header(lines: list[str], is_column: Callable[[str], bool]) -> tuple[int, str] | None:
    known = {
        (number, mark): sum(is_column(folded(cell)) for cell in line[: 2**16].split(mark))
        for number, line in enumerate(lines)
        for mark in _SEPARATORS
        if not line.startswith("#") or line.startswith(f"#{mark}")  # a remark, or a column of row numbers
    }
    return max(known, key=known.__getitem__) if any(known.values()) else None
