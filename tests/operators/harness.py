"""Runs one call on guarded buffers and holds it to the operator's float64 reference."""

import mmap
import os
import signal
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pytest

from kernelmill.library.memory import View
from kernelmill.profile import Sampler
from kernelmill.profile.checks import compare, worst
from operators.buffers import POISON, Buffers

EMULATOR_SECONDS = 120
GPU = "sm_90a"
AMD, NVIDIA = "emu-gfx942", "emu-sm_90a"


@dataclass(frozen=True)
class Case:
    """A call, and which instances to try on it.

    `make(buffers, module)` gives the call's keyword arguments. The instances are those that `config`,
    narrowed by `only`, dispatches to for each pipeline; or, with `every_choice`, some with each choice value.
    """

    name: str
    operator: str
    make: Callable = field(repr=False)
    seed: int = 0
    config: str = "full"
    only: str | None = None
    every_choice: bool = False
    every_row: bool = True

    @property
    def key(self):
        return f"{self.operator}-{self.name}"


def on(cases, *targets, marks=()):
    """The parameters "target, case" of a test."""
    return [
        pytest.param(
            target, case, id=f"{target}-{case.name}", marks=[*marks, *([pytest.mark.gpu] * (target == GPU))]
        )
        for target in targets
        for case in cases
    ]


class EachSlab(Sampler):
    """Every head, and one row of each 16: no warp's part of a tile goes unchecked."""

    def __init__(self):
        super().__init__(everything=False)
        self.generator = np.random.default_rng(0)

    def slices(self, count):
        return np.arange(count)

    def rows(self, count):
        starts = np.arange(0, count, 16)
        return np.minimum(starts + self.generator.integers(16, size=len(starts)), count - 1)


class Trial:
    """One case on one library. With `device`, the call gets torch tensors there instead of NumPy arrays."""

    def __init__(self, library, case, device=None):
        self.case, self.device = case, device
        self.operator, self.target = library.operator(case.operator), library.current_target()
        self.buffers = Buffers(self.target, case.seed)
        self.inputs = case.make(self.buffers, self.operator.module)
        self.on_host = self.operator.prepare(**self.inputs)
        written = [a.name for a in self.operator.blueprint.arguments if a.kind == "output"]
        views = {name: self.on_host.arguments.get(name) for name in written}
        self.outputs = {name: view.array for name, view in views.items() if isinstance(view, View)}
        self._checks = None

    def run(self, instances):
        """Leaves the results in `outputs`. Returns a message for each thing that went wrong on the way."""
        size = self.on_host.workspace_size(instances)
        self.buffers.all = [each for each in self.buffers.all if each.name != "workspace"]
        workspace = self.buffers.output("workspace", (size,), "uint8")
        for each in self.buffers.all:
            if each.written:
                each.memory[:] = POISON
        before = [each.memory.copy() for each in self.buffers.all]
        if self.device:
            self._run_with_torch(instances, workspace)
        elif crash := in_child(lambda: self.on_host.run(instances, workspace)):
            return [crash]
        return list(filter(None, map(lambda each, old: each.damage(old), self.buffers.all, before)))

    def mistakes(self):
        if self._checks is None:
            types = {name: array.dtype for name, array in self.outputs.items()}
            sample = Sampler(everything=True) if self.case.every_row else EachSlab()
            self._checks = list(self.operator.module.checks(self.inputs, types, sample))
        found = []
        for name, array in self.outputs.items():
            checks = [check for check in self._checks if check.output == name]
            deviation = worst(compare(check, array[check.index]) for check in checks)
            if deviation.ratio > 1:
                found.append(f"{deviation.where}; {deviation.ratio:.3g} times the tolerance")
            elif self.case.every_row and name != "randval" and _written_elsewhere(array, checks):
                found.append(f"{name} was written outside the sequences")
        return found

    def verify(self, variants):
        """Fails, with no traceback, unless every set of instances gives the right results."""
        failures = []
        for instances in variants:
            if problems := self.run(instances) or self.mistakes():
                failures += [" + ".join(instances), *(f"  {problem}" for problem in problems)]
        if failures:
            pytest.fail("\n".join([*failures, f"  with {self}"]), pytrace=False)

    def __str__(self):
        def show(value):
            if not isinstance(value, np.ndarray):
                return repr(value)
            if value.dtype == np.int32 and value.ndim == 1:
                return str(value.tolist()[:12])
            strides = ",".join(str(step // value.itemsize) for step in value.strides)
            return f"{'x'.join(map(str, value.shape))}/{strides}@{value.ctypes.data % 16}"

        return " ".join(f"{name}={show(value)}" for name, value in self.inputs.items() if value is not None)

    def _run_with_torch(self, instances, workspace):
        import torch

        copies = {id(each): DeviceCopy(each, self.device) for each in self.buffers.all}

        def tensor(value):
            return (
                copies[id(self.buffers.holding(value))].view(value)
                if isinstance(value, np.ndarray)
                else value
            )

        call = self.operator.prepare(**{name: tensor(value) for name, value in self.inputs.items()})
        call.run(instances, tensor(workspace))
        if self.device != "cpu":
            torch.cuda.synchronize()
        for copy in copies.values():
            copy.copy_back()


class DeviceCopy:
    """A buffer's bytes as a torch tensor. Under a sanitizer it ends with the array, so overruns are seen."""

    def __init__(self, buffer, device):
        import torch

        self.host = buffer.memory
        if os.environ.get("PYTORCH_NO_CUDA_MEMORY_CACHING"):
            end = np.lib.array_utils.byte_bounds(buffer.array)[1] - buffer.memory.ctypes.data
            self.host = buffer.memory[: max(-(-end // 16) * 16, buffer.offset + 16)]
        margin = 0 if self.host is not buffer.memory else 4096
        size = len(self.host) + 2 * margin
        if device == "cpu":  # torch aligns its own CPU tensors to less than a workspace needs
            self.whole = torch.frombuffer(mmap.mmap(-1, size), dtype=torch.uint8).fill_(POISON)
        else:
            self.whole = torch.full((size,), POISON, dtype=torch.uint8, device=device)
        self.margin, self.name = margin, buffer.name
        self.inner = self.whole[margin : margin + len(self.host)].copy_(torch.from_numpy(self.host))

    def view(self, array):
        import torch

        size, typed = array.itemsize, self.whole.view(getattr(torch, array.dtype.name))
        offset = (self.margin + array.ctypes.data - self.host.ctypes.data) // size
        return typed.as_strided(array.shape, [step // size for step in array.strides], offset)

    def copy_back(self):
        whole, end = self.whole.cpu().numpy(), self.margin + len(self.host)
        self.host[:] = whole[self.margin : end]
        margins = np.concatenate([whole[: self.margin], whole[end:]])
        assert (margins == POISON).all(), f"a stray write around {self.name}"


def in_child(function):
    """Calls it in a forked process, so that a fault costs one test. Returns what went wrong, if anything."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.signal(signal.SIGSEGV, signal.SIG_DFL)
            signal.alarm(EMULATOR_SECONDS)
            function()
        except BaseException as error:
            os.write(writer, traceback.format_exception_only(error)[-1].encode())
        finally:
            os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        message = pipe.read()
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    causes = {-signal.SIGSEGV: "touched a guard page or unmapped memory", -signal.SIGALRM: "hung"}
    return message.strip() or (f"the call {causes.get(code, f'ended with status {code}')}" if code else None)


def _written_elsewhere(array, checks):
    covered = np.zeros(array.shape, bool)
    for check in checks:
        covered[check.index] = True
    return (np.ascontiguousarray(array[~covered]).view(np.uint8) != POISON).any()
