"""An operator's C argument struct, laid out from its blueprint."""

import struct
from collections.abc import Mapping
from typing import Any

from kernelmill.blueprint.model import Argument, Blueprint
from kernelmill.errors import InputError, unknown
from kernelmill.library.memory import View
from kernelmill.render.struct_versions import version_starts

_SCALAR_CODES = {"int32": "i", "int64": "q", "uint64": "Q", "float": "f", "bool": "i"}
_PADDING = "0N"  # what C puts at the end of a struct, and so of each earlier version of one


def _codes(argument: Argument) -> str:
    """One `struct` format character for each value that the argument takes up."""
    if argument.kind in ("input", "output"):
        return "P" + "q" * argument.rank
    return _SCALAR_CODES[argument.type] * max(argument.count, 1) if argument.kind == "scalar" else "i"


class ArgumentStruct:
    def __init__(self, blueprint: Blueprint) -> None:
        self._operator = blueprint.operator
        self._slots: dict[str, tuple[Argument, int, bool]] = {}
        self.pointer_offsets: dict[str, int] = {}
        codes, layout, starts = "N", "@N", version_starts(blueprint)
        for argument in blueprint.arguments:
            is_number = argument.kind == "scalar" and not argument.count
            self._slots[argument.name] = argument, len(codes), is_number
            codes += _codes(argument)
            layout += _PADDING if argument in starts else ""
            if argument.kind in ("input", "output"):
                self.pointer_offsets[argument.name] = struct.calcsize(layout + "0P")
            layout += _codes(argument)
        self._struct = struct.Struct(layout + _PADDING)
        self._zeros: list[Any] = [self._struct.size] + [0] * (len(codes) - 1)

    def pack(self, arguments: Mapping[str, Any]) -> bytes:
        values = self._zeros.copy()
        for name, value in arguments.items():
            if name not in self._slots:
                raise unknown(f"argument of {self._operator}", name, self._slots)
            argument, start, is_number = self._slots[name]
            if value is None:
                continue
            if is_number:
                values[start] = value
            else:
                members = _members(argument, value)
                values[start : start + len(members)] = members
        try:
            return self._struct.pack(*values)
        except (struct.error, OverflowError, TypeError):
            self._blame(values)
            raise

    def _blame(self, values: list[Any]) -> None:
        for argument, start, _ in self._slots.values():
            for code, value in zip(_codes(argument), values[start:], strict=False):
                try:
                    struct.pack(code, value)
                except (struct.error, OverflowError, TypeError):
                    raise InputError(
                        f"{argument.name} must fit the type {argument.type}, not {value!r}"
                    ) from None


def _members(argument: Argument, value: Any) -> tuple[Any, ...]:
    if isinstance(value, View):
        return (value.pointer, *_strides(argument, value))
    if argument.kind == "scalar":
        if len(value) > argument.count:
            raise InputError(f"{argument.name} holds at most {argument.count} values, not {len(value)}")
        return tuple(value)
    if value not in argument.values:
        raise unknown(argument.name, value, argument.values)
    return (argument.values.index(value),)


def _strides(argument: Argument, view: View) -> tuple[int, ...]:
    if argument.rank == 0:
        return ()
    if len(view.strides) != argument.rank:
        raise InputError(f"{argument.name} must have {argument.rank} dimensions, not {len(view.strides)}")
    return view.strides
