"""Failures that reach a user as a message and an exit status, never as a traceback."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Location:
    """Where a user wrote something: a file and line, or an option such as `--only` (line 0)."""

    file: str
    line: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


class KernelmillError(Exception):
    """A build, verification or dispatch failed. `str()` is the whole message."""

    exit_code = 1


class NoInstanceError(KernelmillError):
    """No instance of a library serves a call."""


class InputError(KernelmillError, ValueError):
    """The input was wrong."""

    exit_code = 2

    def __init__(self, cause: str, location: Location | None = None) -> None:
        super().__init__(f"{location}: {cause}" if location else cause)


def did_you_mean(word: object, known: Iterable[object]) -> str:
    """The tail of a message about an unknown word: its nearest match, or else what there is."""
    import difflib

    spellings = {spell(item).lower(): spell(item) for item in known}
    if close := difflib.get_close_matches(spell(word).lower()[:200], spellings, n=1):
        return f"; did you mean '{spellings[close[0]]}'?"
    if not spellings:
        return ""
    listed = list(spellings.values())
    return f"; expected one of {', '.join(listed[:24])}{', ...' if len(listed) > 24 else ''}"


def unknown(what: str, word: object, known: Iterable[object], location: Location | None = None) -> InputError:
    return InputError(f"unknown {what} '{spell(word)}'{did_you_mean(word, known)}", location)


def spell(value: object) -> str:
    """A value as YAML, CSV files and messages write it: `true`, `64`, `fp16`; empty when absent."""
    if isinstance(value, bool):
        return "true" if value else "false"
    return "" if value is None else str(value)


def spell_cell(value: object) -> str:
    """For a CSV file. A word stays text in a spreadsheet, even if it starts as a formula does."""
    like_a_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if like_a_formula else spell(value)
