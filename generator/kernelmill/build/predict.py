"""Predicts what a build will cost, from the cache and from the costs of earlier compiles."""

import hashlib
import math
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from kernelmill.build.compilers.toolchain import compiler_or_usual
from kernelmill.build.reuse.cache import Cache
from kernelmill.build.reuse.digests import Digests
from kernelmill.build.reuse.history import UNKNOWN_PEAK_BYTES, History, Sample, features, stored_bytes
from kernelmill.build.scheduling.machine import capacity
from kernelmill.build.units import Toolchain, Unit
from kernelmill.render.instances import instance_source
from kernelmill.space.model import Space

FIRST_GUESS = Sample([], cpu_seconds=1.0, peak_bytes=UNKNOWN_PEAK_BYTES, stored_bytes=8000)
FIXED_SECONDS = 1.0  # starting, rendering and linking
SECONDS_PER_INSTANCE = 0.001
ROUNDS = 3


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
    no_basis: tuple[str, ...]
    """Host-function kernels never compiled here. They may cost anything, so the figures mean nothing."""


@dataclass(frozen=True)
class Forecast:
    parts: dict[tuple[str, str], Prediction]
    """By operator and target name."""
    total: Prediction
    """The whole build, host code and link included. Its counts are those of the instances."""


@dataclass(frozen=True)
class _Cost:
    unit: Unit
    cached: bool
    learnt: bool
    cpu_seconds: float
    peak_bytes: float
    stored_bytes: float


def predict(space: Space) -> Forecast:
    """It writes nothing that lasts, and needs no compiler: without one, nothing counts as cached."""
    estimator, toolchain = _Estimator(), Toolchain(space, compiler_or_usual)
    with tempfile.TemporaryDirectory() as name:
        host = estimator.costs(toolchain.host_units(Path(name, "host")))
        instances = estimator.costs(toolchain.instance_units(Path(name), Path(name, "host")))
    parts: dict[tuple[str, str], list[_Cost]] = {key: [] for key in space.operators}
    for cost in instances:
        assert cost.unit.instance is not None
        parts[cost.unit.instance.kernel.operator, cost.unit.target_name].append(cost)
    total = _sum(instances, host, FIXED_SECONDS)
    return Forecast({key: _sum(part, [], 0.0) for key, part in parts.items()}, total)


def _sum(instances: list[_Cost], host: list[_Cost], fixed_seconds: float) -> Prediction:
    costs = instances + host
    pending = [cost for cost in costs if not cost.cached]
    peaks = sorted((cost.peak_bytes for cost in pending), reverse=True)
    jobs = capacity().jobs(peaks[0]) if peaks else 1
    seconds = [cost.cpu_seconds for cost in pending]
    serial = fixed_seconds + SECONDS_PER_INSTANCE * len(instances)
    guessed = [cost.unit for cost in costs if not cost.learnt]
    return Prediction(
        files=len(instances),
        cached=sum(cost.cached for cost in instances),
        cpu_seconds=serial + sum(seconds),
        wall_seconds=serial + max([sum(seconds) / jobs, *seconds]),
        peak_memory_bytes=round(sum(peaks[:jobs])),
        library_bytes=round(sum(cost.stored_bytes for cost in costs)),
        learnt=not guessed,
        no_basis=tuple(sorted({unit.kernel for unit in guessed if unit.is_host_function})),
    )


class _Estimator:
    def __init__(self) -> None:
        self._digests, self._history = Digests(), History()
        self._cache = Cache(self._digests)

    def costs(self, units: list[Unit]) -> list[_Cost]:
        groups = defaultdict(list)
        for unit in units:
            groups[unit.group].append(unit)
        return [cost for members in groups.values() for cost in self._kernel_costs(members)]

    def _kernel_costs(self, units: list[Unit]) -> list[_Cost]:
        samples = self._history.samples(units[0])
        model = fit(samples or self._history.samples_of_target(units[0]) or [FIRST_GUESS])
        may_be_cached = {unit.recipe.flags: unit for unit in units}.values()
        look = any(map(self._cache.knows_kernel, may_be_cached))
        costs = []
        for unit in units:
            if look and (artifact := self._cache.find(unit, self._source_digest(unit))):
                costs.append(_Cost(unit, True, True, 0.0, 0, stored_bytes(unit, artifact)))
            else:
                costs.append(_Cost(unit, False, bool(samples), *model(features(unit))[1:]))
        return costs

    def _source_digest(self, unit: Unit) -> str:
        if unit.instance is None:
            return self._digests.of_file(unit.recipe.source)
        return hashlib.sha256(instance_source(unit.instance).encode()).hexdigest()


def fit(samples: list[Sample]) -> Callable[[list[str]], Sample]:
    """Each cost is its mean, times a factor for each axis value. A value never seen has the factor 1."""
    having = defaultdict(list)
    for number, sample in enumerate(samples):
        for value in sample.features:
            having[value].append(number)
    columns = zip(*(sample[1:] for sample in samples), strict=True)
    fitted = [_factors([max(cost, 1e-3) for cost in column], having) for column in columns]

    def model(values: list[str]) -> Sample:
        costs = (mean * math.prod([factors.get(value, 1) for value in values]) for mean, factors in fitted)
        return Sample(values, *costs)

    return model


def _factors(costs: list[float], having: dict[str, list[int]]) -> tuple[float, dict[str, float]]:
    """Each value in turn gets the factor that makes the samples with that value add up to what they cost."""
    mean = sum(costs) / len(costs)
    predicted, factors = [mean] * len(costs), dict.fromkeys(having, 1.0)
    for value, members in list(having.items()) * ROUNDS:
        ratio = sum(costs[n] for n in members) / sum(predicted[n] for n in members)
        factors[value] *= ratio
        for n in members:
            predicted[n] *= ratio
    return mean, factors
