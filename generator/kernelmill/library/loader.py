"""An open library: its operators as attributes, and the target that a call's arrays choose."""

import sys
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from kernelmill.blueprint.model import Target
from kernelmill.errors import InputError, did_you_mean, unknown
from kernelmill.library.calls import Operator
from kernelmill.library.device import DeviceArray
from kernelmill.library.memory import Memory, NumpyMemory
from kernelmill.library.native import CURRENT_TARGET, Native
from kernelmill.space.snapshot import load_snapshot


class Library:
    def __init__(self, folder: str | PathLike[str], target: str | None = None) -> None:
        self.folder = Path(folder).resolve()
        self.snapshot = load_snapshot(self.folder)
        if target is not None and target not in self.snapshot.targets:
            raise unknown(f"target of {folder}:", target, self.snapshot.targets)
        self.native = Native(self.folder / "lib" / f"lib{self.snapshot.name}.so", self.snapshot.prefix)
        self._target = None if target is None else self.snapshot.targets[target]
        self._numpy = NumpyMemory(self._host_target())
        self._torch: dict[Any, Memory] = {}
        self._operators: dict[str, Operator] = {}

    @property
    def operators(self) -> list[str]:
        return list(self.snapshot.blueprints)

    def operator(self, name: str) -> Operator:
        if name not in self._operators:
            if name not in self.snapshot.blueprints:
                raise InputError(
                    f"{self.folder} has no operator '{name}'{did_you_mean(name, self.operators)}"
                )
            self._operators[name] = Operator(self, self.snapshot.blueprints[name])
        return self._operators[name]

    def __getattr__(self, name: str) -> Operator:
        if "_operators" not in vars(self):
            raise AttributeError(name)
        if name not in self.snapshot.blueprints:
            raise AttributeError(
                f"{self.folder} has no operator '{name}'{did_you_mean(name, self.operators)}"
            )
        vars(self)[name] = operator = self.operator(name)
        return operator

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.operators]

    def current_target(self) -> Target:
        """The one given to `load`, else the current GPU's, else the first emulator."""
        if self._target is not None:
            return self._target
        names = {number: name for name, number in self.native.target_ids.items()}
        return self.snapshot.targets[names[self.native.query(CURRENT_TARGET).target]]

    def memory_of(self, arguments: Iterable[Any]) -> Memory:
        """Where the first array among them lives."""
        torch = sys.modules.get("torch")
        for argument in arguments:
            if isinstance(argument, np.ndarray):
                return self._numpy
            if torch is not None and isinstance(argument, torch.Tensor):
                device = argument.device
                return self._torch.get(device) or self._torch.setdefault(device, self._torch_memory(device))
            if isinstance(argument, DeviceArray):
                return argument.memory
        raise InputError("the arguments must be NumPy arrays on an emulator, or torch tensors on a GPU")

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
