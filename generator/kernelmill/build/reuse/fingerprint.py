"""Tells, from file times alone, that a build would change nothing. It imports no later part of a build."""

import dataclasses
import json
import os
import sys
import time
from collections.abc import Iterable, Mapping
from pathlib import Path

from kernelmill.build.compilers.gpus import find_gpus
from kernelmill.build.files import Stamp, changed_since, stamp, write_atomically
from kernelmill.build.request import STATE_FOLDER, BuildRequest, BuildResult, output_folders
from kernelmill.build.reuse.environment import COMPILER_SETTINGS, FLAG_VARIABLES, SEARCH_VARIABLES

VERSION = 1
ENVIRONMENT = (*COMPILER_SETTINGS.values(), *SEARCH_VARIABLES, *FLAG_VARIABLES)


class Fingerprint:
    def __init__(self, request: BuildRequest) -> None:
        self._request = request
        self._began_ns = time.time_ns()
        self._out, self._instances = output_folders(request.config, request.out)
        self._path = self._out / STATE_FOLDER / "fingerprint.json"

    def unchanged_result(self) -> BuildResult | None:
        """The last build's result, if it answered this request and nothing it read or wrote has changed."""
        if self._request.shard or not self._request.use_cache:
            return None
        try:
            record = json.loads(self._path.read_bytes())
            if record["request"] != self._describe(record["targets_follow_gpus"]):
                return None
            if any(stamp(path) != (old and tuple(old)) for path, old in record["files"].items()):
                return None
            if _python_files(map(Path, record["python"])) != record["python"]:
                return None
            library, warnings = Path(record["library"]), tuple(record["warnings"])
            return BuildResult(self._out, library, record["instances"], up_to_date=True, warnings=warnings)
        except (OSError, ValueError, LookupError, TypeError, AttributeError):  # none yet, or a damaged one
            return None

    def forget(self) -> None:
        self._path.unlink(missing_ok=True)

    def record(
        self,
        result: BuildResult,
        inputs: Iterable[Path],
        python_folders: Iterable[Path],
        compiled: Mapping[str, Stamp],
        published: Iterable[Path],
        targets_follow_gpus: bool,
    ) -> None:
        """`compiled` is what the compilers read, as it was then. Records nothing if an input changed since
        this object was made, because the build may have read it before that.
        """
        read = _stamps(inputs)
        if any(changed_since(now, self._began_ns) for now in read.values()):
            return
        record = {
            "request": self._describe(targets_follow_gpus),
            "targets_follow_gpus": targets_follow_gpus,
            "library": str(result.library),
            "instances": result.instances,
            "warnings": result.warnings,
            "files": {**compiled, **read, **_stamps([*published, self._instances])},
            "python": _python_files(python_folders),
        }
        write_atomically(self._path, json.dumps(record).encode())

    def _describe(self, targets_follow_gpus: bool) -> str:
        config = Path(self._request.config)
        return json.dumps(
            [
                VERSION,
                [sys.executable, __file__],
                str(config.resolve() if config.is_file() else config),
                [str(self._out), str(self._instances)],
                [self._request.targets, self._request.only],
                [os.environ.get(name) for name in ENVIRONMENT],
                [dataclasses.astuple(gpu) for gpu in find_gpus()] if targets_follow_gpus else None,
            ]
        )


def _python_files(folders: Iterable[Path]) -> dict[str, list[str]]:
    """A folder's own time will not do: a build or a profile beside the sources changes it."""
    return {str(folder): sorted(path.name for path in folder.glob("*.py")) for folder in folders}


def _stamps(paths: Iterable[Path]) -> dict[str, Stamp]:
    return {str(path.absolute()): stamp(path) for path in paths}
