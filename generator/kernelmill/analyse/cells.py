"""The cells of a CSV file as text, however a spreadsheet saved it."""

import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from kernelmill.errors import InputError, Location

MAX_BYTES = 2**30
MAX_TITLE_LINES = 50
_SEPARATORS = ",;\t|"


class Cells(NamedTuple):
    frame: pd.DataFrame  # indexed by line number
    separator: str
    cut_line: int | None  # a last row whose writer was stopped; it is not in the frame


def read_cells(path: Path, required: Sequence[str]) -> Cells:
    """Header names are stripped, and those in `required` are found in any letter case."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"is larger than {MAX_BYTES // 2**30} GB; split it", Location(str(path)))
    lines = io.StringIO(path.read_text(encoding="utf-8-sig", errors="replace")).readlines()
    start, separator = _find_header(lines, required, Location(str(path)))
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
    rows = {}
    try:
        for row in reader:
            rows[start + reader.line_num] = [" ".join(cell.split()) for cell in row]
    except csv.Error as error:
        raise InputError(f"is not valid CSV: {error}", Location(str(path), start + reader.line_num)) from None
    header = rows.pop(first := next(iter(rows)))
    names = _column_names(header, required, Location(str(path), first))
    # A row with one cell is a remark, and a second header comes from joining files.
    rows = {line: row for line, row in rows.items() if sum(map(bool, row)) > 1 and row[1:] != header[1:]}
    cut = len(lines) in rows and not lines[-1].endswith("\n") and len(rows[len(lines)]) < len(names)
    if cut:
        del rows[len(lines)]
    for line, row in rows.items():
        if any(row[len(names) :]):
            raise InputError("the row has more cells than the header", Location(str(path), line))
        row[:] = row[: len(names)] + [""] * (len(names) - len(row))
    frame = pd.DataFrame(list(rows.values()), index=list(rows), columns=names, dtype=object)
    return Cells(frame.drop(columns="", errors="ignore"), separator, len(lines) if cut else None)


def _folded(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().strip('"').strip()).lower()


def _find_header(lines: list[str], required: Sequence[str], location: Location) -> tuple[int, str]:
    for number, line in enumerate(lines[:MAX_TITLE_LINES]):
        for mark in _SEPARATORS:
            if (
                len({_folded(cell) for cell in line[: 2**16].split(mark)} & set(required))
                > len(required) // 2
            ):
                return number, mark
    fix = "give a CSV that `kernelmill profile --csv` wrote; from a spreadsheet, save it as CSV UTF-8"
    raise InputError(f"has no header row with the columns of a profile; {fix}", location)


def _column_names(header: list[str], required: Sequence[str], location: Location) -> list[str]:
    """Axes and facts keep their case, unless the whole header has been given another."""
    recased = not set(required) <= set(header)
    names = [_folded(name) if recased else name for name in header]
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"two columns are called {twice[0]}", location)
    if missing := [name for name in required if name not in names]:
        raise InputError(f"the header lacks {', '.join(missing)}; keep every column of a profile", location)
    return names
