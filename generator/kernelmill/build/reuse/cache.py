"""The content-addressed cache of compiled objects, shared between checkouts, configs and processes.

An object's key covers the compiler, the flags, the source and the headers that its own compile included.
Those are known only afterwards, so the cache also keeps, for each kernel, the lists of headers seen so
far; a lookup tries each list with the headers' present contents.
"""

import dataclasses
import hashlib
import json
import os
import re
from contextlib import suppress
from pathlib import Path

from kernelmill.build.compilers.code_object import Resources
from kernelmill.build.compilers.compile import Artifact, Compiled
from kernelmill.build.files import write_atomically
from kernelmill.build.reuse.digests import Digests, digest
from kernelmill.build.units import Unit
from kernelmill.errors import InputError, Location

FORMAT = "v1"
DEFAULT_SIZE = "5G"
CHECKSUM_BYTES = 32
TRIMMED_SHARE = 0.9  # of the cap, so that the next build does not trim again at once


def cache_folder() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.environ.get("KERNELMILL_CACHE") or f"{base}/kernelmill").expanduser().absolute() / FORMAT


def cache_cap() -> int:
    text = os.environ.get("KERNELMILL_CACHE_SIZE") or DEFAULT_SIZE
    if not (size := re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([KMGT])I?)?B?", text.strip().upper())):
        raise InputError(f"'{text}' is not a size such as 500M or 20G", Location("KERNELMILL_CACHE_SIZE"))
    return int(float(size[1]) * (1 << 10 * " KMGT".index(size[2] or " ")))


class Cache:
    def __init__(self, digests: Digests) -> None:
        self._folder, self._cap, self._digests = cache_folder(), cache_cap(), digests
        self._header_lists: dict[str, list[tuple[str, ...]]] = {}

    def knows_kernel(self, unit: Unit) -> bool:
        """False when `find` could not succeed, whatever the source."""
        return bool(self._lists(_group(unit)))

    def find(self, unit: Unit, source_digest: str) -> Artifact | None:
        group = _group(unit)
        for headers in self._lists(group):
            if body := _read_entry(self._object_path(unit, group, source_digest, headers)):
                line, _, frame = body.partition(b"\n")
                record = json.loads(line)
                resources = record.pop("resources")
                return Artifact(frame=frame, resources=resources and Resources(**resources), **record)
        return None

    def store(self, unit: Unit, source_digest: str, compiled: Compiled) -> None:
        group, headers = _group(unit), compiled.headers
        if headers not in self._lists(group):
            _write_entry(self._folder / "headers" / group / digest(*headers), json.dumps(headers).encode())
            self._lists(group).append(headers)
        record = dataclasses.asdict(compiled.artifact)
        frame = record.pop("frame")
        path = self._object_path(unit, group, source_digest, headers)
        _write_entry(path, json.dumps(record).encode() + b"\n" + frame)

    def entries(self) -> list[tuple[float, int, Path]]:
        """Each file's last use, size and path, least recently used first."""
        found = []
        for path in [*self._folder.glob("objects/*/*"), *self._folder.glob("headers/*/*")]:
            with suppress(FileNotFoundError):  # another build is trimming too
                status = path.stat()
                found.append((status.st_mtime, status.st_size, path))
        return sorted(found)

    def trim(self) -> None:
        """Delete the least recently used entries once the cache is above its cap."""
        # Lists of headers go last: they are tiny, and no object can be found without its list.
        entries = sorted(self.entries(), key=lambda entry: entry[2].parts[-3] == "headers")
        total = sum(size for _, size, _ in entries)
        if total <= self._cap:
            return
        for _, size, path in entries:
            if total <= self._cap * TRIMMED_SHARE:
                break
            with suppress(OSError):  # gone already, or another user's
                path.unlink()
            total -= size

    def _lists(self, group: str) -> list[tuple[str, ...]]:
        if group not in self._header_lists:
            bodies = map(_read_entry, (self._folder / "headers" / group).glob("[!.]*"))
            self._header_lists[group] = [tuple(json.loads(body)) for body in bodies if body]
        return self._header_lists[group]

    def _object_path(self, unit: Unit, group: str, source_digest: str, headers: tuple[str, ...]) -> Path:
        key = digest(group, unit.name, source_digest, self._digests.of_headers(unit.recipe.roots, headers))
        return self._folder.joinpath("objects", key[:2], key[2:])


def _group(unit: Unit) -> str:
    return digest(unit.recipe.compiler.identity, unit.target_name, unit.kernel, *unit.recipe.flags)


def _checksum(path: Path, body: bytes) -> bytes:
    return hashlib.sha256(path.name.encode() + body).digest()


def _write_entry(path: Path, body: bytes) -> None:
    write_atomically(path, _checksum(path, body) + body)


def _read_entry(path: Path) -> bytes | None:
    """None for an entry that is missing, unreadable or damaged; the next store replaces it."""
    try:
        content = path.read_bytes()
    except OSError:
        return None
    checksum, body = content[:CHECKSUM_BYTES], content[CHECKSUM_BYTES:]
    if checksum != _checksum(path, body):
        return None
    with suppress(OSError):  # a read-only cache still serves
        os.utime(path)
    return body
