"""Verifies and times instances on one problem, whose inputs and reference are made once."""

from typing import Any, NamedTuple

import numpy as np

from kernelmill.blueprint.model import Target
from kernelmill.library.calls import Operator, PreparedCall
from kernelmill.library.device import DeviceArray, DeviceMemory
from kernelmill.library.memory import View
from kernelmill.profile.checks import Check, Deviation, Sampler, worst
from kernelmill.profile.maker import Maker
from kernelmill.profile.options import Problem, Work
from kernelmill.profile.readback import Readback
from kernelmill.profile.settings import Settings

POISON = 0xFF  # NaN, so that an element which an instance leaves alone cannot pass
_SMALL_PROBLEM = Work(flops=1e9, bytes=8e6)  # up to here every element is checked
_FLUSH_BYTES = 256 * 2**20


class Measurement(NamedTuple):
    status: str
    device: str = ""
    deviation: Deviation | None = None
    times: tuple[float, ...] = ()
    message: str = ""


def _outputs(call: PreparedCall) -> dict[str, Any]:
    written = {argument.name for argument in call.operator.blueprint.arguments if argument.kind == "output"}
    return {
        name: view.array
        for name, view in call.arguments.items()
        if name in written and isinstance(view, View)
    }


class Reference:
    """A problem's inputs, and what its outputs should hold. Making one leaves the device alone."""

    def __init__(
        self, operator: Operator, target: Target, settings: Settings, problem: Problem, work: Work | None
    ) -> None:
        small = work is not None and work.flops <= _SMALL_PROBLEM.flops and work.bytes <= _SMALL_PROBLEM.bytes
        sample = Sampler(everything=small, seed=settings.seed)
        self.operator, self.settings = operator, settings
        self.maker = Maker(operator.blueprint, target, settings.init, settings.seed, sample)
        self.inputs: dict[str, Any] = operator.module.inputs(problem, self.maker)
        outputs = _outputs(operator.prepare(**self.inputs))
        checks: dict[str, list[Check]] = {}
        if settings.v and hasattr(operator.module, "checks"):
            types = {name: output.dtype for name, output in outputs.items()}
            for check in operator.module.checks(self.inputs, types, sample):
                checks.setdefault(check.output, []).append(check)
        self.readbacks = {name: Readback(outputs[name], own) for name, own in checks.items()}


class Bench:
    """A problem on the device. It takes all of `memory`."""

    def __init__(self, reference: Reference, memory: DeviceMemory) -> None:
        self._reference, self._memory = reference, memory
        self._upload()

    def measure(self, instances: tuple[str, ...]) -> Measurement:
        settings, device = self._reference.settings, self._memory.info.name.decode()
        if (size := self._call.workspace_size(instances)) > self._workspace.span:
            self._workspace = self._bytes(size)
        deviation = self._verify(instances) if self._reference.readbacks else None
        if deviation and deviation.ratio > 1:
            self._upload()  # it may have written over the inputs too
            return Measurement("incorrect", device, deviation, message=deviation.where)
        times: list[float] = []
        if settings.repeat:
            times = self._call.time(instances, settings.warmup, settings.repeat, self._flush, self._workspace)
        return Measurement("passed" if deviation else "not_verified", device, deviation, tuple(times))

    def _verify(self, instances: tuple[str, ...]) -> Deviation:
        outputs = _outputs(self._call)
        for array in (*outputs.values(), self._workspace):
            self._memory.fill(array, POISON)
        self._call.run(instances, self._workspace)
        self._memory.synchronize()
        return worst(each.deviation(outputs[name]) for name, each in self._reference.readbacks.items())

    def _upload(self) -> None:
        memory, reference = self._memory, self._reference
        memory.free()
        arguments = {
            name: memory.mirror(value, not reference.maker.is_output(value))
            if isinstance(value, np.ndarray)
            else value
            for name, value in reference.inputs.items()
        }
        self._call = reference.operator.prepare(**arguments)
        self._workspace = self._bytes(0)
        self._flush = None if memory.on_host else self._bytes(max(2 * memory.info.cache_bytes, _FLUSH_BYTES))

    def _bytes(self, size: int) -> DeviceArray:
        array: DeviceArray = self._memory.empty((size,), (1,), "uint8", zeroed=False).array
        return array
