"""A problem's inputs and what its outputs should hold. It needs no device, so any process can make it."""

from typing import Any, NamedTuple

import numpy as np

from kernelmill.blueprint.model import Target
from kernelmill.library.calls import Operator, PreparedCall
from kernelmill.library.memory import View
from kernelmill.profile.checks import Check, Sampler
from kernelmill.profile.maker import Maker
from kernelmill.profile.options import Problem, Work
from kernelmill.profile.running.images import image_of
from kernelmill.profile.running.readback import Readback
from kernelmill.profile.settings import EVERY_ELEMENT, Settings

_SMALL_PROBLEM = Work(flops=1e9, bytes=8e6)  # up to here every element is checked


class Extent(NamedTuple):
    """How many elements are compared with the reference, and how many the outputs have."""

    compared: int = 0
    outputs: int = 0


class Reference(NamedTuple):
    arguments: dict[str, Any]  # an `Image` stands for each array
    readbacks: dict[str, Readback]
    extent: Extent


def outputs_of(call: PreparedCall) -> dict[str, Any]:
    written = {argument.name for argument in call.operator.blueprint.arguments if argument.kind == "output"}
    return {name: v.array for name, v in call.arguments.items() if name in written and isinstance(v, View)}


def make_reference(
    operator: Operator, target: Target, settings: Settings, problem: Problem, work: Work | None
) -> Reference:
    small = work is not None and work.flops <= _SMALL_PROBLEM.flops and work.bytes <= _SMALL_PROBLEM.bytes
    sample = Sampler(everything=small or settings.v == EVERY_ELEMENT, seed=settings.seed)
    maker = Maker(operator.blueprint, target, settings.init, settings.seed, sample)
    inputs = operator.module.inputs(problem, maker)
    outputs = outputs_of(operator.prepare(**inputs))
    checks: dict[str, list[Check]] = {}
    if settings.v and hasattr(operator.module, "checks"):
        types = {name: output.dtype for name, output in outputs.items()}
        for check in operator.module.checks(inputs, types, sample):
            checks.setdefault(check.output, []).append(check)
    images = {
        name: image_of(value, target, with_contents=not maker.is_output(value))
        for name, value in inputs.items()
        if isinstance(value, np.ndarray)
    }
    readbacks = {name: Readback(outputs[name], own) for name, own in checks.items()}
    extent = Extent(sum(each.compared for each in readbacks.values()), sum(a.size for a in outputs.values()))
    return Reference(inputs | images, readbacks, extent)
