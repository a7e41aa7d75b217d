"""Tells that a build would change nothing, from file times and the compilers' own answers.

It imports no later part of a build, since those imports alone take longer than it does.
"""

import dataclasses
import json
import os
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from kernelmill.build.compilers.environment import FLAG_VARIABLES, folder_settings
from kernelmill.build.compilers.gpus import find_gpus
from kernelmill.build.compilers.probe import Probe
from kernelmill.build.compilers.toolchain import (
    Compiler,
    Kind,
    MissingCompilerError,
    candidates,
    command_words,
)
from kernelmill.build.files import Stamp, changed_since, stamp, write_atomically
from kernelmill.build.request import STATE_FOLDER, BuildRequest, BuildResult, output_folders

VERSION = 2
ENVIRONMENT = ("PATH", "SOURCE_DATE_EPOCH", *FLAG_VARIABLES)


@dataclasses.dataclass(frozen=True)
class Inputs:
    """All that a build depended on, besides its request."""

    files: Sequence[Path]
    compiled: Mapping[str, Stamp]
    """What the compilers read or looked for, as it was then."""
    probes: Mapping[tuple[Compiler, tuple[str, ...]], Probe]
    python_folders: Sequence[Path]
    """A library takes every Python file in these."""
    links: Sequence[Path]
    """Paths that count by where they lead."""
    variables: Sequence[str]
    targets_follow_gpus: bool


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
        # No record yet, a damaged one, or one of another version: each means a build.
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            record = json.loads(self._path.read_bytes())
            if self._holds(record):
                library, warnings = Path(record["library"]), tuple(record["warnings"])
                return BuildResult(
                    self._out, library, record["instances"], up_to_date=True, warnings=warnings
                )
        return None

    def forget(self) -> None:
        self._path.unlink(missing_ok=True)

    def record(self, result: BuildResult, inputs: Inputs, published: Iterable[Path]) -> None:
        """Records nothing if an input changed since this object was made: the build may have missed that."""
        read = _stamps(inputs.files)
        if any(changed_since(now, self._began_ns) for now in read.values()):
            return
        watched = {
            "kinds": sorted({compiler.kind for compiler, _ in inputs.probes}),
            "python_folders": list(map(str, inputs.python_folders)),
            "links": list(map(str, inputs.links)),
            "variables": inputs.variables,
            "gpus": inputs.targets_follow_gpus,
        }
        record = {
            "watched": watched,
            "state": self._state(**watched),  # type: ignore[arg-type]
            "files": {**inputs.compiled, **read, **_stamps([*published, self._instances])},
            "probes": [
                [dataclasses.asdict(c), flags, answer] for (c, flags), answer in inputs.probes.items()
            ],
            "library": str(result.library),
            "instances": result.instances,
            "warnings": result.warnings,
        }
        write_atomically(self._path, json.dumps(record).encode())

    def _holds(self, record: dict[str, Any]) -> bool:
        if record["state"] != self._state(**record["watched"]):
            return False
        if any(stamp(path) != (old and tuple(old)) for path, old in record["files"].items()):
            return False
        with ThreadPoolExecutor() as pool:
            return all(pool.map(lambda recorded: _answers_alike(*recorded), record["probes"]))

    def _state(
        self, kinds: list[Kind], python_folders: list[str], links: list[str], variables: list[str], gpus: bool
    ) -> str:
        """The request, and what of its surroundings no file's time would tell."""
        request, config = self._request, Path(self._request.config)
        return json.dumps(
            [
                [VERSION, sys.executable, __file__],
                str(config.resolve() if config.is_file() else config),
                [str(self._out), str(self._instances), request.targets, request.only, request.debug],
                [folder_settings(), *(os.environ.get(name) for name in (*ENVIRONMENT, *variables))],
                [[_program(command) for command in candidates(kind)] for kind in kinds],
                # A folder's own time will not do: a build or a profile beside the sources changes it.
                [sorted(path.name for path in Path(folder).glob("*.py")) for folder in python_folders],
                [os.path.realpath(link) for link in links],
                [dataclasses.astuple(gpu) for gpu in find_gpus()] if gpus else None,
            ]
        )


def _program(command: str) -> list[str]:
    try:
        return command_words(command)
    except MissingCompilerError:
        return [command]


def _answers_alike(compiler: dict[str, Any], flags: list[str], answer: tuple[str, list[str]]) -> bool:
    return Compiler(**compiler).probe(flags) == (answer[0], tuple(answer[1]))


def _stamps(paths: Iterable[Path]) -> dict[str, Stamp]:
    return {str(path.absolute()): stamp(path) for path in paths}
