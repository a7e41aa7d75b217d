"""Predicts what a build will cost, from the cache and from the costs of earlier compiles."""

import hashlib
import math
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from kernelmill.blueprint.model import Target
from kernelmill.build.compilers.toolchain import Compiler, MissingCompilerError, compiler_kind, find_compiler
from kernelmill.build.reuse.cache import Cache
from kernelmill.build.reuse.digests import Digests
from kernelmill.build.reuse.history import UNKNOWN_PEAK_BYTES, History, Sample, features, stored_bytes
from kernelmill.build.scheduling.machine import capacity
from kernelmill.build.units import (
    Unit,
    host_function_targets,
    host_function_units,
    host_units,
    instance_units,
)
from kernelmill.render.instances import instance_source
from kernelmill.space.model import Space

FIRST_GUESS = Sample([], cpu_seconds=1.0, peak_bytes=UNKNOWN_PEAK_BYTES, stored_bytes=8000)
FIXED_SECONDS = 1.0  # starting, rendering and linking
SECONDS_PER_INSTANCE = 0.001
RIDGE = 0.05


@dataclass(frozen=True)
class Prediction:
    files: int
    cached: int
    cpu_seconds: float
    wall_seconds: float
    peak_memory_bytes: int
    """Of all the compilers that run at once."""
    library_bytes: int
    learnt: bool
    """False when some of it is a first guess, for a kernel never compiled here."""


@dataclass(frozen=True)
class Forecast:
    parts: dict[tuple[str, str], Prediction]
    """By operator and target name."""
    total: Prediction
    """The whole build, host code and link included. Its counts are those of the instances."""


@dataclass(frozen=True)
class _Cost:
    cached: bool
    learnt: bool
    cpu_seconds: float
    peak_bytes: float
    stored_bytes: float


def predict(space: Space) -> Forecast:
    """It writes nothing that lasts, and needs no compiler: without one, nothing counts as cached."""
    estimator = _Estimator()
    compilers = {target.name: _compiler(target) for target in space.targets}
    whole = {target.name: _compiler(target, whole=True) for target in host_function_targets(space)}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name, "host")
        host = estimator.costs(host_units(space, _compiler(None), folder))
        costs = {
            key: estimator.costs(
                instance_units(operator, compilers[key[1]], Path(name))
                + host_function_units(operator, whole, Path(name), folder)
            )
            for key, operator in space.operators.items()
        }
    instances = [cost for part in costs.values() for cost in part]
    parts = {key: _sum(part, [], 0.0) for key, part in costs.items()}
    return Forecast(parts, _sum(instances, host, FIXED_SECONDS))


def _compiler(target: Target | None, whole: bool = False) -> Compiler:
    try:
        return find_compiler(target, whole)
    except MissingCompilerError:
        return Compiler(compiler_kind(target, whole), (), "", identity="missing")


def _sum(instances: list[_Cost], host: list[_Cost], fixed_seconds: float) -> Prediction:
    costs = instances + host
    pending = [cost for cost in costs if not cost.cached]
    peaks = sorted((cost.peak_bytes for cost in pending), reverse=True)
    jobs = capacity().jobs(peaks[0]) if peaks else 1
    seconds = [cost.cpu_seconds for cost in pending]
    serial = fixed_seconds + SECONDS_PER_INSTANCE * len(instances)
    return Prediction(
        files=len(instances),
        cached=sum(cost.cached for cost in instances),
        cpu_seconds=serial + sum(seconds),
        wall_seconds=serial + max([sum(seconds) / jobs, *seconds]),
        peak_memory_bytes=round(sum(peaks[:jobs])),
        library_bytes=round(sum(cost.stored_bytes for cost in costs)),
        learnt=all(cost.learnt for cost in costs),
    )


class _Estimator:
    def __init__(self) -> None:
        self._digests, self._history = Digests(), History()
        self._cache = Cache(self._digests)

    def costs(self, units: list[Unit]) -> list[_Cost]:
        kernels = defaultdict(list)
        for unit in units:
            kernels[unit.kernel].append(unit)
        return [cost for members in kernels.values() for cost in self._kernel_costs(members)]

    def _kernel_costs(self, units: list[Unit]) -> list[_Cost]:
        samples = self._history.samples(units[0])
        alike = samples or self._history.samples_of_target(units[0])
        model = fit(alike) if alike else lambda _: FIRST_GUESS
        may_be_cached = self._cache.knows_kernel(units[0])
        costs = []
        for unit in units:
            if may_be_cached and (artifact := self._cache.find(unit, self._source_digest(unit))):
                costs.append(_Cost(True, True, 0.0, 0, stored_bytes(unit, artifact)))
            else:
                costs.append(_Cost(False, bool(samples), *model(features(unit))[1:]))
        return costs

    def _source_digest(self, unit: Unit) -> str:
        if unit.instance is None:
            return self._digests.of_file(str(unit.recipe.source))
        return hashlib.sha256(instance_source(unit.instance).encode()).hexdigest()


def fit(samples: list[Sample]) -> Callable[[list[str]], Sample]:
    """A model in which each axis value multiplies the costs by a factor of its own.

    The factors come from a ridge regression on logarithms, so a value never seen has the factor 1.
    """
    import numpy as np

    names = sorted({name for sample in samples for name in sample.features})
    present = np.array([[name in sample.features for name in names] for sample in samples], dtype=float)
    logs = np.log(np.maximum(np.array([sample[1:] for sample in samples], dtype=float), 1e-3))
    centred = present - present.mean(axis=0)
    normal = centred.T @ centred + RIDGE * np.eye(len(names))
    weights = np.linalg.solve(normal, centred.T @ (logs - logs.mean(axis=0)))
    base = (logs.mean(axis=0) - present.mean(axis=0) @ weights).tolist()
    factors = dict(zip(names, weights.tolist(), strict=True))

    def model(wanted: list[str]) -> Sample:
        terms = [factors[name] for name in wanted if name in factors]
        return Sample(wanted, *(math.exp(sum(column)) for column in zip(base, *terms, strict=True)))

    return model
