"""Verifies and times instances on one problem."""

import math
from dataclasses import replace
from typing import NamedTuple

from kernelmill.library.calls import Operator
from kernelmill.library.device import DeviceArray, DeviceMemory
from kernelmill.profile.checks import Deviation, worst
from kernelmill.profile.running.images import Image, fill_from, upload
from kernelmill.profile.running.margins import MemoryWithMargins, Watch
from kernelmill.profile.running.reference import Extent, Reference, outputs_of
from kernelmill.profile.settings import Settings

POISON = 0xFF  # NaN, so that an element which an instance leaves alone cannot pass
_FLUSH_BYTES = 256 * 2**20
_TRIAL_REPEATS = 2


class Measurement(NamedTuple):
    status: str
    device: str = ""
    deviation: Deviation | None = None
    extent: Extent = Extent()
    times: tuple[float, ...] = ()
    message: str = ""
    printed: str = ""  # by the kernels or the host code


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
        device, extent = self._memory.info.name.decode(), self._reference.extent
        if (size := self._call.workspace_size(instances)) > self._workspace.span:
            self._workspace = self._bytes(size)
        deviation, fault = self._verify(instances, size) if self._settings.v else (None, "")
        if fault:
            self._upload()  # it may have written over the inputs too
            return Measurement("incorrect", device, deviation, extent, message=fault)
        times = self._times(instances) if self._settings.repeat else []
        return Measurement("passed" if deviation else "not_verified", device, deviation, extent, tuple(times))

    def _verify(self, instances: tuple[str, ...], workspace_size: int) -> tuple[Deviation | None, str]:
        """How far the outputs are from the reference, and what is wrong, if anything."""
        workspace = replace(self._workspace, shape=(workspace_size,))
        self._memory.fill(workspace, POISON)
        self._reset_outputs()
        watches = self._watches + self._watch({"the workspace": workspace} if workspace_size else {}, True)
        self._call.run(instances, workspace)
        self._memory.synchronize()
        stray_write = next(filter(None, (watch.stray_write() for watch in watches)), "")
        if not self._reference.extent.compared:
            return None, stray_write
        readbacks = self._reference.readbacks.items()
        deviation = worst(each.deviation(self._outputs[name]) for name, each in readbacks)
        return deviation, "\n".join(filter(None, [deviation.where, stray_write]))

    def _reset_outputs(self) -> None:
        """One that the problem gave contents, such as a cache to append to, gets those again."""
        for array in self._outputs.values():
            if image := self._contents.get(array.pointer):
                fill_from(image, array)
            else:
                self._memory.fill(array, POISON)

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
        images = {name: value for name, value in arguments.items() if isinstance(value, Image)}
        arrays = {name: upload(image, memory) for name, image in images.items()}
        self._contents = {arrays[name].pointer: image for name, image in images.items() if image.period}
        self._call = self._operator.prepare(**arguments | arrays)
        self._outputs, self._workspace = outputs_of(self._call), self._bytes(0)
        flushes = self._settings.repeat and not memory.on_host
        self._flush = self._bytes(max(2 * memory.info.cache_bytes, _FLUSH_BYTES)) if flushes else None
        if self._settings.v:
            self._reset_outputs()
            written = {array.pointer for array in self._outputs.values()}
            inputs = {name: array for name, array in arrays.items() if array.pointer not in written}
            self._watches = self._watch(self._outputs, True) + self._watch(inputs, False)

    def _watch(self, arrays: dict[str, DeviceArray], written: bool) -> list[Watch]:
        has_margins = isinstance(self._memory, MemoryWithMargins)
        return [Watch(name, array, written) for name, array in arrays.items() if has_margins]

    def _bytes(self, size: int) -> DeviceArray:
        array: DeviceArray = self._memory.empty((size,), (1,), "uint8", zeroed=False).array
        return array
