"""Reads a command line's problem options. `-x=V` takes a value as typed; `--x=V` sweeps lists and ranges."""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from kernelmill.errors import InputError, Location
from kernelmill.profile.options import ForeignOption, Option
from kernelmill.profile.sheets import folded

MAX_PROBLEMS = 100_000

Sweep = dict[str, list[Any]]  # the values that each option takes


class OptionSet:
    def __init__(self, owner: str, options: Sequence[Option]) -> None:
        self.owner, self.options = owner, tuple(options)
        self._named = {name.lower(): o for o in options for name in (*o.aliases, o.name)}

    def get(self, name: str) -> Option | None:
        return self._named.get(folded(name))

    def find(self, name: str, location: Location | None = None) -> Option:
        if option := self.get(name):
            return option
        near = difflib.get_close_matches(name.lstrip("-").lower()[:80], self._named, n=1)
        hint = f"did you mean {near[0]}?" if near else f"it has {', '.join(o.name for o in self.options)}"
        raise InputError(f"{self.owner} has no option '{name}'; {hint}", location)


def parse_value(option: Option, text: str, location: Location | None) -> Any:
    try:
        return option.parse(text.strip())
    except ValueError as error:
        raise InputError(f"{option.name}: {error}", location) from None


def parse_words(options: OptionSet, words: Sequence[str], foreign: Sequence[ForeignOption] = ()) -> Sweep:
    """As in CK, an option that is given twice takes its last value, and a value may end in a comma."""
    others = {option.name: option for option in foreign if not options.get(option.name)}
    sweep: Sweep = {}
    rest = iter(words)
    for word in rest:
        name, equals, text = word.partition("=")
        if not name.startswith("-"):
            raise InputError(f"'{word}' is no option; write one as -NAME=VALUE")
        option = others.get(folded(name)) or options.find(name)
        if not equals and not (text := next(rest, "")):
            example = option.default if isinstance(option, Option) else 0
            raise InputError(f"{name} needs a value, as in {name}={example}")
        location, text = Location(f"{name}={text}"), text.removesuffix(",")
        if isinstance(option, ForeignOption):
            for own, value in _meaning(option, text, options.owner, location).items():
                sweep[own] = [parse_value(options.find(own), value, location)]
            continue
        swept = name.startswith("--")
        sweep[option.name] = (
            _swept(option, text, location) if swept else [parse_value(option, text, location)]
        )
    return sweep


def _meaning(option: ForeignOption, text: str, owner: str, location: Location) -> Mapping[str, str]:
    if option.meanings is None:
        return {}
    value = re.sub(r"(?<=\d)\.0*$", "", text.strip().lower())
    value = {"false": "0", "true": "1"}.get(value, value)
    if value not in option.meanings:
        taken = " or ".join(f"-{option.name}={each}" for each in option.meanings)
        raise InputError(f"asks for {option.feature}, which {owner} lacks; it takes {taken}", location)
    return option.meanings[value]


def _swept(option: Option, text: str, location: Location) -> list[Any]:
    """A part that is no value alone continues into the next, as a window does in `--mask=0,t:3,4`."""
    values, parts = [], text.split(",")
    while parts:
        part = parts.pop(0)
        if match := re.fullmatch(r"(\d{1,19}):(\d{1,19})(?::(x?)(\d{1,19}))?", part):
            values += [parse_value(option, str(number), location) for number in _range(match, location)]
            continue
        if parts and not parses(option, part) and parses(option, f"{part},{parts[0]}"):
            part = f"{part},{parts.pop(0)}"
        values.append(parse_value(option, part, location))
    return values


def parses(option: Option, text: str) -> bool:
    try:
        option.parse(text.strip())
    except ValueError:
        return False
    return True


def _range(match: re.Match[str], location: Location) -> Iterator[int]:
    value, last, geometric, step = int(match[1]), int(match[2]), match[3], int(match[4] or 1)
    if last < value or (value == 0 or step < 2 if geometric else step == 0):
        raise InputError("a range is FIRST:LAST:STEP or FIRST:LAST:xFACTOR, and must rise", location)
    if not geometric and (last - value) // step >= MAX_PROBLEMS:
        raise InputError(f"a range has at most {MAX_PROBLEMS:,} values", location)
    while value <= last:
        yield value
        value = value * step if geometric else value + step
