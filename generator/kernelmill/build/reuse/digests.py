"""Hashes of the files that compiles read, each taken once in a build."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from kernelmill.build.files import Stamp, changed_since, stamp


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode(errors="surrogateescape")).hexdigest()


class Digests:
    def __init__(self) -> None:
        self.stamps: dict[str, Stamp] = {}
        """Every path that was looked at, as it was then."""
        self._files: dict[str, str] = {}
        self._headers: dict[tuple[tuple[Path, ...], tuple[str, ...]], str] = {}

    def of_file(self, path: str) -> str:
        """Empty when there is no such file."""
        if path not in self._files:
            self.stamps.setdefault(path, stamp(path))
            try:
                self._files[path] = hashlib.sha256(Path(path).read_bytes()).hexdigest()
            except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
                self._files[path] = ""
        return self._files[path]

    def of_headers(self, roots: tuple[Path, ...], headers: tuple[str, ...]) -> str:
        """Covers each name under every root, so that a new file which hides an old one counts as a change."""
        if (roots, headers) not in self._headers:
            versions = ("".join(map(self.of_file, _places(roots, name))) for name in headers)
            self._headers[roots, headers] = digest(*headers, *versions)
        return self._headers[roots, headers]

    def held_still(self, roots: tuple[Path, ...], names: tuple[str, ...], since_ns: int) -> bool:
        """Whether a compile that began at `since_ns` read the contents that were hashed."""
        for name in names:
            for path in _places(roots, name):
                self.of_file(path)
                now = stamp(path)
                if now != self.stamps[path] or changed_since(now, since_ns):
                    return False
        return True


def _places(roots: tuple[Path, ...], name: str) -> Iterator[str]:
    if name.startswith("/"):
        yield name
    else:
        yield from (f"{root}/{name}" for root in roots)
