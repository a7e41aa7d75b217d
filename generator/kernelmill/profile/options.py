"""How an operator states the options that make up a problem."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

Problem = Mapping[str, Any]  # each option's value, by its name


@dataclass(frozen=True)
class Option:
    """`parse` gives an int, a float or a str whose own text parses to it again, or raises ValueError."""

    name: str
    parse: Callable[[str], int | float | str]
    default: int | float | str
    help: str
    aliases: tuple[str, ...] = ()


@dataclass(frozen=True)
class ForeignOption:
    """An option of another program's command line. It is taken there too, but is no part of a problem.

    `meanings` has the values that can be honoured, each with the options that it sets. Any other value asks
    for `feature`, which is lacking. Without `meanings` every value is taken, and `feature` says why.
    """

    name: str
    feature: str
    meanings: Mapping[str, Mapping[str, str]] | None = None


def lacking(name: str, feature: str, *off: str) -> ForeignOption:
    """Only the values `off` are taken, by default 0."""
    return ForeignOption(name, feature, {value: {} for value in off or ("0",)})


class Work(NamedTuple):
    """What a problem needs at the least: floating-point operations, and bytes read and written."""

    flops: float
    bytes: float


def integer(low: int = 0, high: int = 2**63 - 1) -> Callable[[str], int]:
    def parse(text: str) -> int:
        try:
            value = int(text.removesuffix(".0"))
        except ValueError:
            raise ValueError(f"'{text}' is not a whole number") from None
        if not low <= value <= high:
            raise ValueError(f"{value} is {f'below {low}' if value < low else f'above {high}'}")
        return value

    return parse


def number(low: float = -math.inf, below: float = math.inf) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            value = float(text)
        except ValueError:
            raise ValueError(f"'{text}' is not a number such as 0.25") from None
        if not math.isfinite(value):
            raise ValueError(f"'{text}' is not a finite number")
        if not low <= value < below:
            raise ValueError(f"{text} must be {f'at least {low:g}' if value < low else f'below {below:g}'}")
        return value

    return parse


def choice(*words: str, synonyms: Mapping[str, str] | None = None) -> Callable[[str], str]:
    meanings = {word: word for word in words} | dict(synonyms or {})

    def parse(text: str) -> str:
        if text.lower() not in meanings:
            raise ValueError(f"'{text}' is none of {', '.join(words)}")
        return meanings[text.lower()]

    return parse


def flag(text: str) -> int:
    return int(choice("0", "1", synonyms={"false": "0", "true": "1", "no": "0", "yes": "1"})(text))
