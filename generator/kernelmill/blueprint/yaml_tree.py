"""Builds plain data from YAML events, remembering lines, with strict scalars and bounded size."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from kernelmill.errors import InputError, Location, spell

MAX_DEPTH = 32
MAX_VALUES = 500_000  # with every alias expanded

_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_INTEGER = re.compile(r"[-+]?[0-9][0-9_]{0,30}")
_FLOAT = re.compile(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?")


class Decimal(float):
    """A number that remembers its text, since version 2.10 is not version 2.1."""

    def __init__(self, text: str | float) -> None:
        self.text = str(text)


def read_scalar(text: str) -> Any:
    """Unquoted text as YAML 1.2 reads it: `no` and `on` are words, `064` is 64 and `1e-5` is a number."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    if _INTEGER.fullmatch(text):
        return int(text.replace("_", ""))
    return Decimal(text) if _FLOAT.fullmatch(text) else text


class TreeBuilder:
    """PyYAML's own composer recurses without a bound and keeps neither lines nor repeated keys."""

    def __init__(self, file: str, events: Iterator[Any]) -> None:
        self.lines: dict[int, dict[Any, int]] = {}  # id of a list or mapping → line of each entry
        self._file = file
        self._events = events
        self._anchors: dict[str, tuple[Any, int, int]] = {}  # value, its size, its height
        self._size = 0
        self._deepest = 0

    def document(self) -> Any:
        found: list[Any] = []
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (value := self._node(event, 0)) is not None:
                if found:
                    raise self._error("a second YAML document starts here; a file holds one", event)
                found.append(value)
        return found[0] if found else None

    def _error(self, cause: str, event: Any) -> InputError:
        return InputError(cause, Location(self._file, event.start_mark.line + 1))

    def _grow(self, size: int, depth: int, event: Any) -> None:
        self._size += size
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise self._error(f"nested more than {MAX_DEPTH} levels deep", event)
        if self._size > MAX_VALUES:
            raise self._error(f"more than {MAX_VALUES:,} values once aliases are expanded", event)

    def _node(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(f"alias *{event.anchor} needs a finished &{event.anchor} above it", event)
            value, size, height = self._anchors[event.anchor]
            self._grow(size, depth + height, event)
            return value
        if event.tag:
            raise self._error(f"YAML tags such as {event.tag} are not allowed; quote text instead", event)
        size_before, deepest_before, self._deepest = self._size, self._deepest, depth
        self._grow(1, depth, event)
        if isinstance(event, yaml.ScalarEvent):
            self._grow(len(event.value) // 64, depth, event)
            value = event.value if event.style else read_scalar(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._sequence(depth)
        else:
            value = self._mapping(depth)
        if event.anchor:
            self._anchors[event.anchor] = (value, self._size - size_before, self._deepest - depth)
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _sequence(self, depth: int) -> list[Any]:
        items: list[Any] = []
        lines = self.lines[id(items)] = {}
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            lines[len(items)] = event.start_mark.line + 1
            items.append(self._node(event, depth + 1))
        return items

    def _mapping(self, depth: int) -> dict[Any, Any]:
        entries: dict[Any, Any] = {}
        lines = self.lines[id(entries)] = {}
        own: set[Any] = set()
        while not isinstance(event := next(self._events), yaml.MappingEndEvent):
            key, value = self._node(event, depth + 1), self._node(next(self._events), depth + 1)
            if isinstance(key, list | dict):
                raise self._error("a key must be a word or a number; quote text that holds { or [", event)
            if key in own:
                raise self._error(f"key '{spell(key)}' is given twice (first on line {lines[key]})", event)
            own.add(key)
            lines[key] = event.start_mark.line + 1
            if key == "<<":
                self._merge(entries, value, event)
            else:
                entries[key] = value
        return entries

    def _merge(self, entries: dict[Any, Any], merged: Any, event: Any) -> None:
        for source in merged if isinstance(merged, list) else [merged]:
            if not isinstance(source, dict):
                raise self._error("<< takes a mapping or a list of mappings", event)
            for key in source:
                if key not in entries:
                    entries[key] = source[key]
                    self.lines[id(entries)][key] = self.lines[id(source)][key]
