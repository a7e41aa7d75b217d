"""torch tensors on one device. Imported only once a call has been given one."""

import importlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kernelmill.blueprint.model import Target
from kernelmill.errors import InputError
from kernelmill.library.elements import TYPE_NAMES
from kernelmill.library.memory import Array, Memory, View

torch: Any = importlib.import_module("torch")  # optional, so the type check must not depend on it


def holds_its_values(tensor: Any) -> bool:
    """A sparse, nested or lazily negated tensor does not, and nor does a subclass that wraps others."""
    is_plain = type(tensor).__torch_dispatch__ is torch.Tensor.__torch_dispatch__
    return is_plain and torch._C._has_storage(tensor) and not tensor.is_nested and not tensor.is_neg()


class TorchMemory(Memory):
    def __init__(self, target: Target, device: Any) -> None:
        super().__init__(target)
        self.on_host = device.type == "cpu"
        self._device, self._ordinal = device, device.index
        self._types = {element: getattr(torch, name) for element, name in TYPE_NAMES[target.fp8].items()}
        self._elements = {dtype: element for element, dtype in self._types.items()}

    def view(self, name: str, array: Array, writable: bool = False) -> View:
        if not isinstance(array, torch.Tensor):
            raise InputError(f"{name} must be a torch tensor like the others, not {type(array).__name__}")
        if array.device != self._device:
            raise InputError(f"{name} is on {array.device}, but the call's first tensor is on {self._device}")
        if not holds_its_values(array):
            raise InputError(f"{name} must be a plain dense tensor, whose memory holds its values")
        element = self._elements.get(array.dtype) or str(array.dtype)
        return View(array.data_ptr(), tuple(array.shape), array.stride(), element, array)

    def empty(self, shape: tuple[int, ...], strides: tuple[int, ...], element: str, zeroed: bool) -> View:
        tensor = torch.empty_strided(shape, strides, dtype=self._types[element], device=self._device)
        if zeroed:
            tensor.zero_()
        return View(tensor.data_ptr(), shape, strides, element, tensor)

    def values(self, array: Array) -> NDArray[Any] | None:
        # Through a list, since torch.func's transforms hide the storage from `numpy()`.
        return np.array(array.tolist(), np.int64).reshape(array.shape) if self.on_host else None

    def enter(self) -> int | None:
        if self.on_host or (previous := int(torch._C._cuda_getDevice())) == self._ordinal:
            return None
        torch.cuda.set_device(self._ordinal)
        return previous

    def leave(self, previous: int) -> None:
        torch.cuda.set_device(previous)

    def stream(self) -> int:
        # What Triton and torch.compile call: `torch.cuda.current_stream` builds an object for each answer.
        return 0 if self.on_host else int(torch._C._cuda_getCurrentRawStream(self._ordinal))
