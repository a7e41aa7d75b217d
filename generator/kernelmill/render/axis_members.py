"""How host code sees an instance's axes: as 32-bit members that lie in the dispatch table."""

from functools import cache

from kernelmill.blueprint.model import Axis, Blueprint, Kernel, Value
from kernelmill.errors import InputError

WARP_GEMM_FIELDS = ("m", "n", "k")
INT32 = range(-(2**31), 2**31)


@cache
def enums(blueprint: Blueprint) -> dict[str, list[Value]]:
    """The values of each word or record axis. Kernels' choices that share a name share one enum."""
    choices = [axis for kernel in blueprint.kernels.values() for axis in kernel.choices]
    found: dict[str, list[Value]] = {}
    for axis in (*blueprint.traits.values(), *choices):
        if axis.kind in ("word", "record"):
            found[axis.name] = list(dict.fromkeys([*found.get(axis.name, []), *axis.values]))
    return found


def integer_fields(axis: Axis) -> list[str]:
    """The fields that are integers in every value. With any, the axis is a struct of its `value` and them."""
    if axis.kind == "warp_gemm":
        return list(WARP_GEMM_FIELDS)
    records = list(axis.records.values())
    names = records[0] if records else {}
    return [name for name in names if all(isinstance(record.get(name), int) for record in records)]


def stored_axes(blueprint: Blueprint, kernel: Kernel) -> list[dict[Value | None, tuple[int, ...]]]:
    """For each axis, what a value is stored as. An absent axis is zeros."""
    return [_stored(blueprint, axis) for axis in kernel.axes]


def _stored(blueprint: Blueprint, axis: Axis) -> dict[Value | None, tuple[int, ...]]:
    fields = integer_fields(axis)
    stored: dict[Value | None, tuple[int, ...]] = {}
    for value in axis.values:
        words = [int(n) for field in fields if isinstance(n := axis.records[value][field], int)]
        if axis.kind in ("word", "record"):
            words.insert(0, enums(blueprint)[axis.name].index(value))
        stored[value] = tuple(words or [int(value)])
        if not all(word in INT32 for word in stored[value]):
            raise InputError(f"{axis.name} has {value}, which does not fit a 32-bit int", axis.location)
    return stored | {None: (0,) * len(stored[axis.values[0]])}
