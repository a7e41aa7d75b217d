"""Columns of numbers, with a decimal point or comma and with or without thousands marks."""

import math
import re
from collections.abc import Sequence

import pandas as pd

from kernelmill.errors import InputError, Location

_SPACES = re.compile(r"[\s'’]")
_AMBIGUOUS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
# A spreadsheet with decimal commas keeps 3.2e-05 as text. Either mark there can only be the decimal one.
_SCIENTIFIC = re.compile(r"\d[.,]\d+[eE][-+]?\d+")
_PATTERNS = {
    mark: re.compile(
        rf"\+?(\d+|[1-9]\d{{0,2}}([{group}]\d{{3}})+|(?=[{mark}]\d))([{mark}]\d*)?([eE][-+]?\d+)?", re.ASCII
    )
    for mark, group in (".,", ",.")
}
_NOT_MEASURED = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none")


def _number(text: str, mark: str) -> float | None:
    text = _SPACES.sub("", text)
    if text.lower() in _NOT_MEASURED:
        return math.nan
    if _SCIENTIFIC.fullmatch(text):
        mark = "," if "," in text else "."
    if not _PATTERNS[mark].fullmatch(text):
        return None
    value = float(text.replace("," if mark == "." else ".", "").replace(",", "."))
    return value if math.isfinite(value) else None


def _decimal_mark(frame: pd.DataFrame, columns: Sequence[str], separator: str, file: str) -> str:
    """The mark of the first number that can be read in one way only."""
    undecided = None
    for column in columns:
        for line, text in frame[column].drop_duplicates().items():
            marks = [mark for mark in ".," if _number(text, mark) is not None]
            if len(marks) == 1:
                return marks[0]
            if _AMBIGUOUS.fullmatch(text) and (separator != "," or "," in text):
                cause = (
                    f"{column} '{text}' may be thousands or a fraction; save it with more or fewer decimals"
                )
                undecided = undecided or InputError(cause, Location(file, int(str(line))))
    if undecided:
        raise undecided
    return "."


def _whole(text: str, mark: str) -> float | None:
    """In a column of integers, `3.328` and `3,328` are both thousands."""
    grouped = _AMBIGUOUS.fullmatch(text) and not text.endswith(f"{mark}000")
    value = float(re.sub("[.,]", "", text)) if grouped else _number(text, mark)
    return value if value is None or math.isnan(value) or value.is_integer() else None


def parse_numbers(
    frame: pd.DataFrame, fractions: Sequence[str], integers: Sequence[str], separator: str, file: str
) -> dict[str, "pd.Series[float]"]:
    """None of them is negative. What was not measured is NaN."""
    mark = _decimal_mark(frame, fractions, separator, file)
    parsed = {}
    for column in (*fractions, *integers):
        parse, kind = (_whole, "a whole number") if column in integers else (_number, "a number")
        values = {}
        for line, text in frame[column].drop_duplicates().items():
            # After a leading zero, neither mark can be for thousands.
            values[text] = parse(text, text[1] if text.startswith(("0.", "0,")) else mark)
            if values[text] is None:
                cause = (
                    f"{column} is '{text[:40]}', not {kind} from 0 up (this file writes a half as 0{mark}5)"
                )
                raise InputError(cause, Location(file, int(str(line))))
        parsed[column] = frame[column].map(values).astype(float)
    return parsed
