"""The Python binding of a built library. An operator's wrapper uses the names below."""

from kernelmill.library.binder import Binder, Binding
from kernelmill.library.memory import Array, View

__all__ = ["Array", "Binder", "Binding", "View"]
