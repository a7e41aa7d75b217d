"""What earlier compiles cost on this machine: one file of JSON lines for each target and kernel."""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from kernelmill.build.compilers.compile import Artifact, Compiled, Failed
from kernelmill.build.files import write_atomically
from kernelmill.build.reuse.cache_settings import cache_folder
from kernelmill.build.units import Unit

KEPT_SAMPLES = 2000
UNKNOWN_PEAK_BYTES = 512 << 20


class Sample(NamedTuple):
    features: list[str]
    cpu_seconds: float
    peak_bytes: float
    stored_bytes: float
    """0 for a compile that failed, of which only the peak tells anything."""


def features(unit: Unit) -> list[str]:
    """What a unit's cost is learnt from: its axis values."""
    return [f"{axis}={value}" for axis, value in unit.instance.axes.items()] if unit.instance else []


def stored_bytes(unit: Unit, artifact: Artifact) -> float:
    """What a unit adds to the library. About half of a host object is relocations and symbols."""
    return len(artifact.frame) if unit.recipe.target else artifact.size / 2


class History:
    """It only steers predictions, so a failure to read or write it never fails a build."""

    def __init__(self) -> None:
        self._folder = cache_folder() / "history"
        self._grown: set[Path] = set()

    def samples(self, unit: Unit) -> list[Sample]:
        """The latest successful compiles of the unit's kernel on its target."""
        return [sample for sample in _read(self._path(unit)) if sample.stored_bytes]

    def samples_of_target(self, unit: Unit) -> list[Sample]:
        """Those of every kernel of its kind on the unit's target."""
        paths = sorted(self._path(unit).parent.glob("*.jsonl"))
        return [sample for path in paths for sample in _read(path) if sample.stored_bytes]

    def peak_bytes(self, unit: Unit) -> float:
        """The most memory that a compiler has needed for the unit's kernel; 0 when that is not known."""
        return max((sample.peak_bytes for sample in _read(self._path(unit))), default=0)

    def record(self, unit: Unit, outcome: Compiled | Failed) -> None:
        if isinstance(outcome, Compiled):
            artifact = outcome.artifact
            sample = Sample(
                features(unit), artifact.cpu_seconds, artifact.peak_bytes, stored_bytes(unit, artifact)
            )
        elif outcome.peak_bytes > UNKNOWN_PEAK_BYTES:
            # Perhaps memory ran out, and the next build should know.
            sample = Sample(features(unit), 0, outcome.peak_bytes, 0)
        else:
            return
        path = self._path(unit)
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("a") as file:
                file.write(json.dumps(sample) + "\n")
            self._grown.add(path)

    def trim(self) -> None:
        for path in self._grown:
            if len(lines := _lines(path)) > 2 * KEPT_SAMPLES:
                with suppress(OSError):
                    write_atomically(path, b"".join(lines[-KEPT_SAMPLES:]))

    def _path(self, unit: Unit) -> Path:
        """A host function or a debug build costs far more than a plain kernel of the same name."""
        kind = ".host-functions" * unit.is_host_function + ".debug" * unit.recipe.real_paths
        target = unit.target_name.partition(":")[0]  # a feature suffix hardly changes the cost
        return self._folder / f"{target}{kind}" / f"{unit.kernel}.jsonl"


def _read(path: Path) -> list[Sample]:
    found = []
    for line in _lines(path)[-KEPT_SAMPLES:]:
        with suppress(ValueError, TypeError):
            names, *costs = json.loads(line)
            found.append(Sample(list(map(str, names)), *map(float, costs)))
    return found


def _lines(path: Path) -> list[bytes]:
    try:
        return path.read_bytes().splitlines(keepends=True)
    except OSError:
        return []
