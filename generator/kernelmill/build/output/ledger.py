"""The record of which files in an output folder are kernelmill's. No other file is replaced or deleted."""

import hashlib
import json
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from kernelmill.build.files import write_atomically
from kernelmill.build.request import SHARE_FOLDER, STATE_FOLDER
from kernelmill.errors import InputError

VERSION = 1
PLACES = (f"{STATE_FOLDER}/published.json", f"{SHARE_FOLDER}/published.json")
"""The second copy outlives the state folder, which users may delete."""
ABSENT, EMPTY, NO_FILE = "", hashlib.sha256().hexdigest(), "no file"
SHOWN_PATHS = 10

Ledger = dict[str, list[str]]
"""The files that builds have published, by path in the folder, with the hashes that each may have."""


def content_hash(path: Path) -> str:
    """A link counts by where it points."""
    try:
        mode = path.lstat().st_mode
    except FileNotFoundError:
        return ABSENT
    except NotADirectoryError:
        return NO_FILE
    if stat.S_ISLNK(mode):
        return f"link to {path.readlink()}"
    if not stat.S_ISREG(mode):
        return NO_FILE
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read_ledger(out: Path) -> Ledger:
    """Empty without a readable record, so that nothing is deleted."""
    for place in PLACES:
        with suppress(OSError, ValueError, LookupError, TypeError):
            ledger = json.loads((out / place).read_bytes())
            files = ledger["files"] if ledger["version"] == VERSION else {}
            return {name: list(files[name]) for name in files if not {"/", ".."} & set(Path(name).parts)}
    return {}


def write_ledger(out: Path, files: Ledger) -> None:
    content = json.dumps({"version": VERSION, "files": files}, indent=1).encode()
    is_library = any(name.startswith(SHARE_FOLDER) for name in files)
    for place in PLACES if is_library else PLACES[:1]:
        write_atomically(out / place, content)


def own_files(out: Path) -> list[Path]:
    """Those that are still as they were published."""
    return [out / name for name, hashes in read_ledger(out).items() if content_hash(out / name) in hashes]


def foreign_files(out: Path, names: Iterable[str]) -> list[Path]:
    """Those of `names` whose content would be lost if they were written."""
    ledger = read_ledger(out)

    def is_foreign(name: str) -> bool:
        if name in ledger and (
            name.endswith(".pack") or (name.startswith(SHARE_FOLDER) and name.endswith(".json"))
        ):
            return False  # nobody edits these, and a damaged one has to be mended by a build
        return content_hash(out / name) not in (ABSENT, EMPTY, *ledger.get(name, ()))

    return [out / name for name in names if is_foreign(name)]


def refuse(foreign: list[Path]) -> None:
    if foreign:
        more = [f"and {len(foreign) - SHOWN_PATHS} more"] * (len(foreign) > SHOWN_PATHS)
        lines = [f"{path} is not kernelmill's, or has been changed" for path in foreign[:SHOWN_PATHS]]
        advice = "Nothing was replaced. Move or delete these and repeat the command, or give another --out."
        raise InputError("\n  ".join([*lines, *more, advice]))
