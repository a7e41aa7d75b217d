"""What an operator's wrapper uses to turn a Python call into the arguments of the C call."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

from kernelmill.blueprint.model import Argument, Blueprint, Value
from kernelmill.errors import InputError
from kernelmill.library.elements import TYPE_NAMES
from kernelmill.library.memory import Array, Memory, View, dense_strides

Roles = Mapping[str, Any]


class Binding(NamedTuple):
    """`arguments` are by their blueprint names; one that is left out or None is zero, or a null pointer."""

    arguments: Mapping[str, Any]
    result: Any


class Binder:
    """Checks a call's arrays and allocates its outputs, whatever kind of array they are."""

    def __init__(self, blueprint: Blueprint, memory: Memory) -> None:
        self.blueprint, self.memory, self.target = blueprint, memory, memory.target
        self.zeroed: list[Array] = []  # the new outputs that start as zeros
        self.has_read_values = False

    def input(
        self, name: str, array: Array, shape: Sequence[int | None] | None = None, element: str | None = None
    ) -> View:
        """None in `shape` allows any extent there."""
        return self._checked(name, self.memory.view(name, array), shape, element)

    def broadcast(self, name: str, array: Array, shape: tuple[int, ...], element: str | None = None) -> View:
        """An input that may lack leading dimensions, or have extent 1 in any: those get stride 0."""
        view = self.input(name, array, None, element)
        missing = len(shape) - len(view.shape)
        extents, strides = (1,) * missing + view.shape, (0,) * missing + view.strides
        if missing < 0 or any(have not in (1, want) for have, want in zip(extents, shape, strict=True)):
            raise InputError(
                f"{name} has shape {list(view.shape)}, which does not broadcast to {list(shape)}"
            )
        steps = zip(strides, extents, shape, strict=True)
        return view._replace(shape=shape, strides=tuple(s if have == want else 0 for s, have, want in steps))

    def output(
        self,
        name: str,
        array: Array | None,
        shape: tuple[int, ...],
        element: str,
        order: Sequence[int] | None = None,
        zeroed: bool = False,
    ) -> View:
        """The caller's array or else a new one, with its dimensions in `order`, outermost first."""
        if array is None:
            view = self.memory.empty(shape, dense_strides(shape, order), element, zeroed)
            if zeroed:
                self.zeroed.append(view.array)
            return view
        view = self._checked(name, self.memory.view(name, array, writable=True), shape, element)
        repeats = (step == 0 and extent > 1 for step, extent in zip(view.strides, shape, strict=True))
        if 0 in view.strides and 0 not in shape and any(repeats):
            raise InputError(f"{name} is a broadcast array, but the call writes each of its elements")
        return view

    def argument(self, argument: Argument, value: Any, others: Mapping[str, Any]) -> Any:
        """Binds one that only its blueprint describes. `others` has the lengths that its shape may name."""
        if value is None or argument.kind not in ("input", "output"):
            return value
        shape = [others.get(each) if isinstance(each, str) else each for each in argument.shape]
        view = self.input(argument.name, value, shape or None, argument.element or None)
        if argument.kind == "input":
            return view
        return self.output(argument.name, value, view.shape, view.element)

    def values(self, view: View) -> NDArray[Any] | None:
        """An integer array's contents, or None where reading them would wait for a GPU."""
        values = self.memory.values(view.array)
        self.has_read_values |= values is not None
        return values

    def dtype(self, trait: str = "dtype", /, **views: View) -> tuple[Value, Roles]:
        """The first value of a trait whose roles have these arrays' element types, and all of its roles."""
        records = self.blueprint.traits[trait].records
        for value, roles in records.items():
            for role, view in views.items():
                if roles[role] != view.element:
                    break
            else:
                return value, roles
        given = ", ".join(f"{role} is {self._type_name(view.element)}" for role, view in views.items())
        known = "; or ".join(
            ", ".join(f"{role} {self._type_name(str(roles[role]))}" for role in views)
            for roles in records.values()
        )
        raise InputError(f"{given}, but {self.blueprint.operator} takes {known}")

    def _checked(
        self, name: str, view: View, shape: Sequence[int | None] | None, element: str | None
    ) -> View:
        if element is not None and view.element != element:
            raise InputError(
                f"{name} must be {self._type_name(element)}, not {self._type_name(view.element)}"
            )
        if shape is not None and view.shape != shape and not _fits(view.shape, shape):
            wanted = ", ".join("any" if extent is None else str(extent) for extent in shape)
            raise InputError(f"{name} has shape {list(view.shape)}, but must be [{wanted}]")
        return view

    def _type_name(self, element: str) -> str:
        return TYPE_NAMES[self.target.fp8].get(element, element)


def _fits(shape: tuple[int, ...], pattern: Sequence[int | None]) -> bool:
    if len(shape) != len(pattern):
        return False
    for have, want in zip(shape, pattern, strict=True):  # noqa: SIM110  (`all` costs a microsecond more)
        if want is not None and have != want:
            return False
    return True
