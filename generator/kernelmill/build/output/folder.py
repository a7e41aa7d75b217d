"""A build's output folder: its lock, its scratch space, and replacing its files safely."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from kernelmill.build.files import write_atomically
from kernelmill.build.request import STATE_FOLDER
from kernelmill.errors import InputError

LEDGER_VERSION = 1

Ledger = dict[str, list[str]]
"""The files that builds have published, by path in the folder, with the hashes that each may have."""


def refuse_foreign_manifest(out: Path) -> None:
    """Of the files that a build publishes, this one has a name that a user's own might have too."""
    path = out / "manifest.csv"
    if path.is_file() and path.name not in _read_ledger(out) and b"compile_seconds" not in path.read_bytes():
        raise InputError(f"{path} is not kernelmill's, and would be replaced; move it, or give another --out")


@contextmanager
def locked(out: Path, say: Callable[[str], None]) -> Iterator[None]:
    """Holds the folder. The system releases the lock when its holder ends, however it ends."""
    (out / STATE_FOLDER).mkdir(parents=True, exist_ok=True)
    lock = FileLock(out / STATE_FOLDER / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say(f"waiting for another build in {out}")
        lock.acquire(poll_interval=0.2)
    try:
        yield
    finally:
        lock.release()


@contextmanager
def scratch_folder(out: Path) -> Iterator[Path]:
    """A new folder on the same file system as `out`. Call it under the lock."""
    parent = out / STATE_FOLDER / "scratch"
    shutil.rmtree(parent, ignore_errors=True)  # a killed build's; its compilers may still be writing there
    parent.mkdir(exist_ok=True)
    try:
        yield Path(tempfile.mkdtemp(dir=parent))
    finally:
        shutil.rmtree(parent, ignore_errors=True)


def publish(stage: Path, out: Path, library: Path) -> list[Path]:
    """Move the staged files into `out`, and delete what only an earlier build published.

    Each file is whole before it is renamed into place. `library` goes after all that it needs, and what the
    old library needed goes last, so the folder holds a loadable library throughout.
    """
    staged = sorted((path for path in stage.rglob("*") if path.is_file()), key=lambda p: (p == library, p))
    new = {str(path.relative_to(stage)): _hash(path) for path in staged}
    old = _read_ledger(out)
    _write_ledger(out, old | {name: [*old.get(name, []), content] for name, content in new.items()})
    # An unchanged file keeps its time, so that what depends on it is not built again.
    changed = [name for name, content in new.items() if _hash(out / name) != content]
    for name in changed:
        (out / name).parent.mkdir(parents=True, exist_ok=True)
    for name in changed:
        shutil.move(stage / name, out / name)
    for name in old.keys() - new.keys():
        if _hash(out / name) in old[name]:  # otherwise someone has put their own file there
            _remove(out, name)
    _write_ledger(out, {name: [content] for name, content in new.items()})
    return [out / name for name in new]


def _hash(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        return ""


def _remove(out: Path, name: str) -> None:
    (out / name).unlink(missing_ok=True)
    with suppress(OSError):  # ends at the first folder that is not empty
        for parent in Path(name).parents[:-1]:
            (out / parent).rmdir()


def _read_ledger(out: Path) -> Ledger:
    try:
        ledger = json.loads((out / STATE_FOLDER / "published.json").read_bytes())
        files = ledger["files"] if ledger["version"] == LEDGER_VERSION else {}
        return {name: list(files[name]) for name in files if not {"/", ".."} & set(Path(name).parts)}
    except (OSError, ValueError, LookupError, TypeError):  # without a record, nothing is deleted
        return {}


def _write_ledger(out: Path, files: Ledger) -> None:
    content = json.dumps({"version": LEDGER_VERSION, "files": files}, indent=1)
    write_atomically(out / STATE_FOLDER / "published.json", content.encode())
