"""The content-addressed cache of compiled objects, shared between checkouts, configs and processes.

An object's key covers the compiler, the flags, the source and the headers that its own compile depended on.
Those are known only afterwards, so the cache also keeps, for each kernel, the lists of header names seen so
far; a lookup tries each list with the files that its names stand for now.
"""

import dataclasses
import fcntl
import hashlib
import json
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from kernelmill.build.compilers.code_object import Resources
from kernelmill.build.compilers.compile import Artifact
from kernelmill.build.files import write_atomically
from kernelmill.build.reuse.cache_settings import cache_cap, cache_folder
from kernelmill.build.reuse.digests import Digests, digest
from kernelmill.build.units import Unit

CHECKSUM_BYTES = 32
PATIENCE_SECONDS = 120  # the other build may have been suspended
ENTRY_NAME = re.compile(r"[0-9a-f]{62,64}|\.[0-9a-f]{32}\.partial")
TRIMMED_SHARE = 0.9  # of the cap, so that the next build does not trim again at once


class Cache:
    def __init__(self, digests: Digests) -> None:
        self._folder, self._cap, self._digests = cache_folder(), cache_cap(), digests
        self._header_lists: dict[str, dict[str, tuple[str, ...]]] = {}

    def knows_kernel(self, unit: Unit) -> bool:
        """False when `find` could not succeed, whatever the source."""
        return bool(self._lists(self._group(unit)))

    def find(self, unit: Unit, source_digest: str, look_again: bool = False) -> Artifact | None:
        """`look_again` takes in what other processes have stored since this build began."""
        group = self._group(unit)
        for headers in self._lists(group, look_again).values():
            if body := _read_entry(self._object_path(unit, group, source_digest, headers)):
                line, _, frame = body.partition(b"\n")
                record = json.loads(line)
                resources = record.pop("resources")
                return Artifact(frame=frame, resources=resources and Resources(**resources), **record)
        return None

    def store(self, unit: Unit, source_digest: str, headers: tuple[str, ...], artifact: Artifact) -> None:
        group, name = self._group(unit), digest(*headers)
        if name not in self._lists(group):
            _write_entry(self._folder / "headers" / group / name, json.dumps(headers).encode())
            self._header_lists[group] = self._lists(group) | {name: headers}
        record = dataclasses.asdict(artifact)
        frame = record.pop("frame")
        path = self._object_path(unit, group, source_digest, headers)
        _write_entry(path, json.dumps(record).encode() + b"\n" + frame)

    @contextmanager
    def turn(self, unit: Unit, source_digest: str, interrupted: Callable[[], bool]) -> Iterator[None]:
        """Waits while another build compiles the unit. It only saves work, so it never fails a build."""
        path = self._folder / "locks" / digest(self._group(unit), unit.name, source_digest)
        with ExitStack() as held:
            with suppress(OSError):
                path.parent.mkdir(parents=True, exist_ok=True)
                file = held.enter_context(path.open("ab"))
                deadline = time.monotonic() + PATIENCE_SECONDS
                while not (_lock(file.fileno()) or interrupted() or time.monotonic() > deadline):
                    time.sleep(0.05)
            yield
            with suppress(OSError):
                path.unlink()

    def entries(self) -> list[tuple[float, int, Path]]:
        """Each file's last use, size and path, least recently used first."""
        found = []
        for path in [*self._folder.glob("objects/*/*"), *self._folder.glob("headers/*/*")]:
            if not ENTRY_NAME.fullmatch(path.name):
                continue  # not ours to delete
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

    def _lists(self, group: str, look_again: bool = False) -> dict[str, tuple[str, ...]]:
        """By file name. A dictionary is replaced and never changed, since other threads may be reading it."""
        if look_again or group not in self._header_lists:
            known = self._header_lists.get(group, {})
            paths = (
                path for path in (self._folder / "headers" / group).glob("[!.]*") if path.name not in known
            )
            new = {path.name: tuple(json.loads(body)) for path in paths if (body := _read_entry(path))}
            self._header_lists[group] = known | new
        return self._header_lists[group]

    def _object_path(self, unit: Unit, group: str, source_digest: str, headers: tuple[str, ...]) -> Path:
        key = digest(group, unit.name, source_digest, self._digests.of_inputs(unit.recipe, headers))
        return self._folder.joinpath("objects", key[:2], key[2:])

    def _group(self, unit: Unit) -> str:
        recipe = unit.recipe
        compiler = recipe.compiler.identity, self._digests.probe(recipe).signature
        paths = self._digests.folders(recipe) if recipe.real_paths else ()
        return digest(*compiler, unit.target_name, unit.kernel, *recipe.flags, *paths)


def _lock(descriptor: int) -> bool:
    """The system releases it when the file is closed, even by a kill."""
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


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
