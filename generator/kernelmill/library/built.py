"""A built folder with its shared library open, and the target that a call's arrays choose."""

import sys
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from kernelmill.blueprint.model import Target
from kernelmill.errors import InputError, unknown
from kernelmill.library.device import DeviceArray
from kernelmill.library.memory import Array, Memory, NumpyMemory
from kernelmill.library.native import CURRENT_TARGET, Native
from kernelmill.space.snapshot import load_snapshot


def first_array(arguments: Iterable[Any]) -> Array:
    """The one that says where a call runs."""
    torch = sys.modules.get("torch")
    for argument in arguments:
        if isinstance(argument, (np.ndarray, DeviceArray)) or (torch and isinstance(argument, torch.Tensor)):
            return argument
    raise InputError("the arguments must be NumPy arrays on an emulator, or torch tensors on a GPU")


class BuiltFolder:
    def __init__(self, folder: str | PathLike[str], target: str | None = None) -> None:
        self.folder = Path(folder).resolve()
        self.snapshot = load_snapshot(self.folder)
        if target is not None and target not in self.snapshot.targets:
            raise unknown(f"target of {folder}:", target, self.snapshot.targets)
        self.native = Native(self.folder / "lib" / f"lib{self.snapshot.name}.so", self.snapshot.prefix)
        self._target = None if target is None else self.snapshot.targets[target]
        self._numpy = NumpyMemory(self._host_target())
        self._torch: dict[Any, Memory] = {}

    def current_target(self) -> Target:
        """The one given to `load`, else the current GPU's, else the first emulator."""
        if self._target is not None:
            return self._target
        names = {number: name for name, number in self.native.target_ids.items()}
        return self.snapshot.targets[names[self.native.query(CURRENT_TARGET).target]]

    def memory_of(self, arguments: Iterable[Any]) -> Memory:
        """Where the first array among them lives."""
        array = first_array(arguments)
        if isinstance(array, np.ndarray):
            return self._numpy
        if isinstance(array, DeviceArray):
            return array.memory
        device = array.device
        return self._torch.get(device) or self._torch.setdefault(device, self._torch_memory(device))

    def _host_target(self) -> Target:
        """A GPU target cannot run on host arrays, but it can still say what it would select."""
        return self._target or max(self.snapshot.targets.values(), key=lambda target: target.emulated)

    def _torch_memory(self, device: Any) -> Memory:
        from kernelmill.library.torch_memory import TorchMemory, torch

        if device.type == "cpu":
            return TorchMemory(self._host_target(), device)
        if device.type != "cuda":
            raise InputError(f"tensors must be on a GPU or, for an emulator, on the CPU, not on {device}")
        with torch.cuda.device(device):
            return TorchMemory(self.current_target(), device)
