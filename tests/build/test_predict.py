"""`plan`'s predictions are learnt from earlier builds."""

import itertools
import random

import pytest

from kernelmill.build.predict import fit, predict
from kernelmill.build.reuse.history import Sample
from kernelmill.build.selection import select_space


def test_a_small_sample_predicts_the_costs_of_the_rest():
    factors = {
        "hdim": {32: 1, 64: 1.5, 128: 2.5, 256: 5},
        "drop": {0: 1, 1: 1.8},
        "bias": {0: 1, 1: 1.2, 2: 1.3},
    }
    generator = random.Random(0)
    space = []
    for values in itertools.product(*factors.values(), range(20)):
        cost = factors["hdim"][values[0]] * factors["drop"][values[1]] * factors["bias"][values[2]]
        names = [f"{axis}={value}" for axis, value in zip([*factors, "pad"], values, strict=True)]
        space.append(Sample(names, cost * generator.uniform(0.85, 1.15), 1e8, 1000 * cost))
    model = fit(generator.sample(space, 60))
    for value in ("hdim=32", "hdim=256", "drop=1"):
        part = [sample for sample in space if value in sample.features]
        predicted = sum(model(sample.features).cpu_seconds for sample in part)
        assert predicted == pytest.approx(sum(sample.cpu_seconds for sample in part), rel=0.1)


def test_the_forecast_counts_what_is_cached_and_learns_the_size(project):
    space = select_space(project.config, ["gfx942"])
    assert (predict(space).total.cached, predict(space).total.learnt) == (0, False)
    project.build(only="value == 1")
    forecast = predict(space)
    part = forecast.parts["fill", "gfx942"]
    assert (part.files, part.cached, part.learnt, forecast.total.learnt) == (10, 5, True, True)
    project.build()
    assert forecast.total.library_bytes == pytest.approx(project.library.stat().st_size, rel=0.25)
    assert (predict(space).total.cached, predict(space).total.peak_memory_bytes) == (10, 0)


def test_a_kernel_never_built_is_taken_to_be_like_the_others(project):
    project.build(only="kernel == 'fill' and value == 1 and twice")
    peaks = [int(row["compile_peak_bytes"]) for row in project.manifest()]
    total = predict(select_space(project.config, ["gfx942"], "kernel == 'clear' and value == 1")).total
    assert not total.learnt and total.peak_memory_bytes <= max(peaks) * 1.01
