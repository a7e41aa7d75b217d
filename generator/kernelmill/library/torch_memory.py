"""torch tensors on one device. Imported only once a call has been given one."""

import importlib
from typing import Any

from kernelmill.blueprint.model import Target
from kernelmill.errors import InputError
from kernelmill.library.elements import TYPE_NAMES
from kernelmill.library.memory import Array, Memory, View

torch: Any = importlib.import_module("torch")  # optional, so the type check must not depend on it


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
        element = self._elements.get(array.dtype) or str(array.dtype)
        return View(array.data_ptr(), tuple(array.shape), array.stride(), element, array)

    def empty(self, shape: tuple[int, ...], strides: tuple[int, ...], element: str, zeroed: bool) -> View:
        tensor = torch.empty_strided(shape, strides, dtype=self._types[element], device=self._device)
        if zeroed:
            tensor.zero_()
        return View(tensor.data_ptr(), shape, strides, element, tensor)

    def enter(self) -> int | None:
        if self.on_host or (previous := int(torch.cuda.current_device())) == self._ordinal:
            return None
        torch.cuda.set_device(self._ordinal)
        return previous

    def leave(self, previous: int) -> None:
        torch.cuda.set_device(previous)

    def stream(self) -> int:
        # What Triton and torch.compile call: `torch.cuda.current_stream` builds an object for each answer.
        return 0 if self.on_host else int(torch._C._cuda_getCurrentRawStream(self._ordinal))
