"""What a call would return, for tensors that have a shape and no memory, as under torch.compile."""

from collections.abc import Mapping
from typing import Any

import torch

from kernelmill.library.binder import Binder
from kernelmill.library.calls import Operator
from kernelmill.library.memory import Array, View
from kernelmill.library.torch_memory import TorchMemory
from kernelmill.on_demand.library import BuildingOperator


class _NoMemory(TorchMemory):
    def values(self, array: Array) -> None:
        return None

    def view(self, name: str, array: Array, writable: bool = False) -> View:
        element = self._elements.get(array.dtype) or str(array.dtype)
        return View(0, tuple(array.shape), array.stride(), element, array)

    def empty(self, shape: tuple[int, ...], strides: tuple[int, ...], element: str, zeroed: bool) -> View:
        tensor = torch.empty_strided(shape, strides, dtype=self._types[element], device=self._device)
        return View(0, shape, strides, element, tensor)


def result_of(operator: Operator | BuildingOperator, arguments: Mapping[str, Any]) -> Any:
    """The operator's own wrapper allocates, so the shapes, strides and types are those of a real call."""
    first = next(value for value in arguments.values() if isinstance(value, torch.Tensor))
    if isinstance(operator, BuildingOperator):
        operator = operator.first_for(first)
    library = operator.library
    target = library.current_target() if first.is_meta else library.memory_of([first]).target
    binder = Binder(operator.blueprint, _NoMemory(target, first.device))
    return operator.bind(binder, **arguments).result
