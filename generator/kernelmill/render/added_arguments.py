"""The arguments that a blueprint adds to the host code which it inherits, as one struct for the device."""

from kernelmill.blueprint.model import Argument
from kernelmill.render.text import render

_SCALARS = {"int64": "km::i64", "uint64": "km::u64", "float": "float"}


def _cpp_type(argument: Argument) -> str:
    if argument.kind in ("input", "output"):
        pointer = "const void*" if argument.kind == "input" else "void*"
        return f"km::Tensor<{argument.rank}>" if argument.rank else pointer
    return _SCALARS.get(argument.type, "int")


def added_struct(name: str, arguments: tuple[Argument, ...]) -> str:
    """Host and device code each get this text, so they agree on the layout."""
    return render("added_arguments.h", name=name, arguments=arguments, cpp_type=_cpp_type).rstrip()
