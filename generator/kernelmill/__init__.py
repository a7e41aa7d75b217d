"""kernelmill turns YAML blueprints into a GPU kernel library. `load` opens one that has been built."""

from os import PathLike
from typing import TYPE_CHECKING

from kernelmill.errors import KernelmillError, NoInstanceError

if TYPE_CHECKING:
    from kernelmill.library.loader import Library

__all__ = ["KernelmillError", "NoInstanceError", "load"]


def load(folder: str | PathLike[str], target: str | None = None) -> "Library":
    """Opens the `--out` folder of a build. Without `target`, each call's arrays choose it."""
    from kernelmill.library.loader import Library  # NumPy would slow the start of every command

    return Library(folder, target)
