"""The small libraries that were built on demand. Each is an ordinary built folder inside the cache."""

import hashlib
import json
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from kernelmill import paths
from kernelmill.build.files import write_atomically
from kernelmill.build.request import BuildRequest
from kernelmill.build.reuse.cache_settings import cache_folder
from kernelmill.build.reuse.fingerprint import Fingerprint
from kernelmill.version import VERSION

CONFIG, TRACE = "library.yaml", "call.trace"


def store_folder() -> Path:
    """Each installation has its own, or two that share a cache would keep rebuilding each other's."""
    return cache_folder().parent / "on_demand" / _digest([sys.prefix, str(paths.DATA_ROOT), VERSION])


def built_folder(identity: object, files: Callable[[], Mapping[str, str]], announcement: str = "") -> Path:
    """The up-to-date folder for `identity`. `files` gives its config, and what that refers to, by name."""
    folder = store_folder() / _digest(identity)
    if _is_current(folder):
        return folder
    from filelock import FileLock

    from kernelmill.on_demand.children import build_in_child

    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if not _is_current(folder):
            if announcement:
                print(f"kernelmill: {announcement}", file=sys.stderr, flush=True)
            for name, text in files().items():
                write_atomically(folder / name, text.encode())
            build_in_child(folder / CONFIG)
    return folder


def built_calls() -> list[dict[str, Any]]:
    """The trace line of each kind of call whose build has finished."""
    traces = (path for path in sorted(store_folder().glob(f"*/{TRACE}")) if any(path.parent.glob("lib/*.so")))
    return [json.loads(path.read_bytes()) for path in traces]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def _is_current(folder: Path) -> bool:
    return Fingerprint(BuildRequest(folder / CONFIG, out=folder)).unchanged_result() is not None
