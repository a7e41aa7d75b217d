"""Verifies and times instances on one problem."""

import math
from typing import NamedTuple

from kernelmill.library.calls import Operator
from kernelmill.library.device import DeviceArray, DeviceMemory
from kernelmill.profile.checks import Deviation, worst
from kernelmill.profile.running.images import Image, upload
from kernelmill.profile.running.reference import Reference, outputs_of
from kernelmill.profile.settings import Settings

POISON = 0xFF  # NaN, so that an element which an instance leaves alone cannot pass
_FLUSH_BYTES = 256 * 2**20
_TRIAL_REPEATS = 2


class Measurement(NamedTuple):
    status: str
    device: str = ""
    deviation: Deviation | None = None
    times: tuple[float, ...] = ()
    message: str = ""


class Bench:
    """A problem on the device. It takes all of `memory`."""

    _workspace: DeviceArray

    def __init__(
        self, operator: Operator, memory: DeviceMemory, settings: Settings, reference: Reference
    ) -> None:
        self._operator, self._memory, self._settings, self._reference = operator, memory, settings, reference
        self._fastest = math.inf
        self._upload()

    def measure(self, instances: tuple[str, ...]) -> Measurement:
        device = self._memory.info.name.decode()
        if (size := self._call.workspace_size(instances)) > self._workspace.span:
            self._workspace = self._bytes(size)
        deviation = self._verify(instances) if self._reference.readbacks else None
        if deviation and deviation.ratio > 1:
            self._upload()  # it may have written over the inputs too
            return Measurement("incorrect", device, deviation, message=deviation.where)
        times = self._times(instances) if self._settings.repeat else []
        return Measurement("passed" if deviation else "not_verified", device, deviation, tuple(times))

    def _verify(self, instances: tuple[str, ...]) -> Deviation:
        outputs = outputs_of(self._call)
        for array in (*outputs.values(), self._workspace):
            self._memory.fill(array, POISON)
        self._call.run(instances, self._workspace)
        self._memory.synchronize()
        return worst(each.deviation(outputs[name]) for name, each in self._reference.readbacks.items())

    def _times(self, instances: tuple[str, ...]) -> list[float]:
        settings = self._settings
        trial = min(_TRIAL_REPEATS, settings.repeat) if settings.cutoff else settings.repeat
        times = self._call.time(instances, settings.warmup, trial, self._flush, self._workspace)
        if trial < settings.repeat and min(times) <= (1 + settings.cutoff / 100) * self._fastest:
            times += self._call.time(instances, 0, settings.repeat - trial, self._flush, self._workspace)
        self._fastest = min(self._fastest, *times)
        return times

    def _upload(self) -> None:
        memory, arguments = self._memory, self._reference.arguments
        memory.free()
        arrays = {
            name: upload(value, memory) for name, value in arguments.items() if isinstance(value, Image)
        }
        self._call = self._operator.prepare(**arguments | arrays)
        self._workspace = self._bytes(0)
        self._flush = None if memory.on_host else self._bytes(max(2 * memory.info.cache_bytes, _FLUSH_BYTES))

    def _bytes(self, size: int) -> DeviceArray:
        array: DeviceArray = self._memory.empty((size,), (1,), "uint8", zeroed=False).array
        return array
