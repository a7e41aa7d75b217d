"""Hashes of what compiles depend on, each taken once in a build."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from kernelmill.build.compilers.probe import Probe
from kernelmill.build.compilers.recipe import Recipe
from kernelmill.build.compilers.toolchain import Compiler
from kernelmill.build.files import Stamp, changed_since, stamp

Folders = tuple[str, ...]
"""Everywhere that one compile looks for headers."""


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="surrogateescape")).hexdigest()


class Digests:
    def __init__(self) -> None:
        self.stamps: dict[str, Stamp] = {}
        """Every path that was looked at, as it was then."""
        self.probes: dict[tuple[Compiler, tuple[str, ...]], Probe] = {}
        self._files: dict[str, str] = {}
        self._present: dict[str, bool] = {}
        self._headers: dict[tuple[Folders, tuple[str, ...]], tuple[str, list[str]]] = {}

    def probe(self, recipe: Recipe) -> Probe:
        key = recipe.compiler, recipe.flags
        if key not in self.probes:
            self.probes[key] = recipe.compiler.probe(recipe.flags)
        return self.probes[key]

    def folders(self, recipe: Recipe) -> Folders:
        return (*map(str, recipe.roots), *self.probe(recipe).search_path)

    def of_file(self, path: str) -> str:
        """Empty when there is no such file."""
        if path not in self._files:
            self.stamps.setdefault(path, stamp(path))
            try:
                content = Path(path).read_bytes() if self.stamps[path] else None
            except OSError:
                content = None
            self._files[path] = "" if content is None else hashlib.sha256(content).hexdigest()
        return self._files[path]

    def of_name(self, folders: Folders, name: str) -> Iterator[tuple[int, str, str]]:
        """The folder's number, the path and the hash of each file that `name` could stand for."""
        if name.startswith("/"):
            places: Iterable[tuple[int, str]] = [(0, name)]
        else:
            top = name.partition("/")[0]
            places = ((n, f"{each}/{name}") for n, each in enumerate(folders) if self._has(f"{each}/{top}"))
        return ((number, path, content) for number, path in places if (content := self.of_file(path)))

    def of_inputs(self, recipe: Recipe, names: tuple[str, ...]) -> str:
        """Of the compiler's programs, and of each name in every folder, so that a new file counts too."""
        return digest(self.probe(recipe).signature, self._of_names(self.folders(recipe), names)[0])

    def held_still(self, recipe: Recipe, names: tuple[str, ...], read: Iterable[str], since_ns: int) -> bool:
        """Whether a compile that began at `since_ns`, and read those paths, met the contents hashed here."""
        for path in {recipe.source, *read, *self._of_names(self.folders(recipe), names)[1]}:
            now = stamp(path)
            if not self.of_file(path) or now != self.stamps[path] or changed_since(now, since_ns):
                return False
        return True

    def _of_names(self, folders: Folders, names: tuple[str, ...]) -> tuple[str, list[str]]:
        if (folders, names) not in self._headers:
            found = [(name, *file) for name in names for file in self.of_name(folders, name)]
            # Only the folders that hold any are numbered, since machines differ in the others.
            used = sorted({number for _, number, _, _ in found})
            parts = (f"{name} {used.index(number)} {content}" for name, number, _, content in found)
            self._headers[folders, names] = digest(*names, *parts), [path for _, _, path, _ in found]
        return self._headers[folders, names]

    def _has(self, path: str) -> bool:
        """A missing folder is recorded once, in place of each file that would be looked for in it."""
        if path not in self._present:
            if not (present := stamp(path) is not None):
                self.stamps.setdefault(path, None)
            self._present[path] = present
        return self._present[path]
