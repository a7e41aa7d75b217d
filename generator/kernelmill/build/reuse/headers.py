"""The header names that a compile depended on.

A compiler lists the files that it read, but not those that it looked for in vain. If one of those appears,
the compile would go differently. So their names are worked out from the `#include` lines of what it read.
"""

import posixpath
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from kernelmill.build.compilers.compile import ROOT_LINK
from kernelmill.build.compilers.recipe import Recipe
from kernelmill.build.reuse.digests import Digests, Folders

_INCLUDE = re.compile(
    rb'(?:#\s*include(?:_next)?\b|(?P<test>__has_include(?:_next)?)\s*\()\s*(?:"(?P<quoted>[^"\n]+)"'
    rb"|<(?P<bracketed>[^>\n]+)>|\w)"
)


class Headers(NamedTuple):
    names: tuple[str, ...]
    """Relative to any of the folders that the compiler searches, or absolute."""
    read: tuple[str, ...]
    """The paths of the files that it read."""


class _Include(NamedTuple):
    name: str
    """Empty when a macro gives it."""
    looks_beside: bool
    only_tests: bool


class HeaderFinder:
    def __init__(self, digests: Digests) -> None:
        self._digests = digests
        self._includes: dict[str, tuple[_Include, ...]] = {}
        self._found: dict[tuple[Folders, tuple[str, ...], tuple[_Include, ...]], Headers] = {}

    def headers(self, recipe: Recipe, listed: tuple[str, ...]) -> Headers:
        """`listed` is what the compiler said that it read."""
        key = self._digests.folders(recipe), listed, _scan(recipe.source)
        if key not in self._found:
            self._found[key] = self._find(*key)
        return self._found[key]

    def _find(self, folders: Folders, listed: tuple[str, ...], of_source: tuple[_Include, ...]) -> Headers:
        files = dict(_locate(entry, folders) for entry in listed)
        read_names = {name for names in files.values() for name in names}
        contents = {self._digests.of_file(path) for path in files}
        includes = {("", include) for include in of_source}
        for path, own_names in files.items():
            if path not in self._includes:
                self._includes[path] = _scan(path)
            includes |= {
                (posixpath.dirname(n), include) for n in own_names for include in self._includes[path]
            }
        names = set(read_names)
        for home, include in includes:
            for name in [include.name] if include.name else read_names:
                tried = {name, posixpath.join(home, name)} if include.looks_beside else {name}
                # An include that led to none of the files lies in a branch that the compiler skipped.
                found = (content for each in tried for _, _, content in self._digests.of_name(folders, each))
                if include.only_tests or not contents.isdisjoint(found):
                    names |= tried
        return Headers(tuple(sorted(names)), tuple(files))


def _locate(entry: str, folders: Folders) -> tuple[str, list[str]]:
    """A listed file's path, and the names that could have led to it."""
    if link := ROOT_LINK.match(entry):
        return f"{folders[int(link[1])]}/{entry[link.end() :]}", [entry[link.end() :]]
    prefixes = [folder.rstrip("/") + "/" for folder in folders]
    return entry, [entry.removeprefix(prefix) for prefix in prefixes if entry.startswith(prefix)] or [entry]


def _scan(path: str) -> tuple[_Include, ...]:
    text = b""
    with suppress(OSError):  # deleted since the compile, which the check of its stamp notices
        text = Path(path).read_bytes()
    return tuple(
        _Include((quoted or bracketed).decode(errors="surrogateescape"), not bracketed, bool(test))
        for test, quoted, bracketed in _INCLUDE.findall(text)
        if quoted or bracketed or not test
    )
