"""Verifies and times instances on one problem, whose inputs and reference are made once."""

from typing import Any, NamedTuple

import numpy as np

from kernelmill.library.calls import Operator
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


class Bench:
    def __init__(
        self,
        operator: Operator,
        memory: DeviceMemory,
        settings: Settings,
        problem: Problem,
        work: Work | None,
    ) -> None:
        self._operator, self._memory, self._settings = operator, memory, settings
        small = work is not None and work.flops <= _SMALL_PROBLEM.flops and work.bytes <= _SMALL_PROBLEM.bytes
        sample = Sampler(everything=small, seed=settings.seed)
        self._maker = Maker(operator.blueprint, memory.target, settings.init, settings.seed, sample)
        self._inputs: dict[str, Any] = operator.module.inputs(problem, self._maker)
        self._upload()
        checks: dict[str, list[Check]] = {}
        if settings.v and hasattr(operator.module, "checks"):
            types = {name: output.dtype for name, output in self._outputs.items()}
            for check in operator.module.checks(self._inputs, types, sample):
                checks.setdefault(check.output, []).append(check)
        self._readbacks = {name: Readback(self._outputs[name], own) for name, own in checks.items()}

    def measure(self, instances: tuple[str, ...]) -> Measurement:
        settings, device = self._settings, self._memory.info.name.decode()
        if (size := self._call.workspace_size(instances)) > self._workspace.span:
            self._workspace = self._bytes(size)
        deviation = self._verify(instances) if self._readbacks else None
        if deviation and deviation.ratio > 1:
            self._upload()  # it may have written over the inputs too
            return Measurement("incorrect", device, deviation, message=deviation.where)
        times: list[float] = []
        if settings.repeat:
            times = self._call.time(instances, settings.warmup, settings.repeat, self._flush, self._workspace)
        return Measurement("passed" if deviation else "not_verified", device, deviation, tuple(times))

    def _verify(self, instances: tuple[str, ...]) -> Deviation:
        for array in (*self._outputs.values(), self._workspace):
            self._memory.fill(array, POISON)
        self._call.run(instances, self._workspace)
        self._memory.synchronize()
        return worst(readback.deviation(self._outputs[name]) for name, readback in self._readbacks.items())

    def _upload(self) -> None:
        memory = self._memory
        memory.free()
        arguments = {
            name: memory.mirror(value, not self._maker.is_output(value))
            if isinstance(value, np.ndarray)
            else value
            for name, value in self._inputs.items()
        }
        self._call = self._operator.prepare(**arguments)
        written = {
            argument.name for argument in self._operator.blueprint.arguments if argument.kind == "output"
        }
        self._outputs: dict[str, DeviceArray] = {
            name: view.array
            for name, view in self._call.arguments.items()
            if name in written and isinstance(view, View)
        }
        self._workspace = self._bytes(0)
        self._flush = None if memory.on_host else self._bytes(max(2 * memory.info.cache_bytes, _FLUSH_BYTES))

    def _bytes(self, size: int) -> DeviceArray:
        array: DeviceArray = self._memory.empty((size,), (1,), "uint8", zeroed=False).array
        return array
