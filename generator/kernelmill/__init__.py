"""kernelmill turns YAML blueprints into a GPU kernel library. `load` opens one that has been built."""

from os import PathLike
from typing import TYPE_CHECKING, Literal, overload

from kernelmill.errors import KernelmillError, NoInstanceError

if TYPE_CHECKING:
    from kernelmill.library.loader import Library
    from kernelmill.on_demand.library import BuildingLibrary

__all__ = ["KernelmillError", "NoInstanceError", "load"]


@overload
def load(
    folder: str | PathLike[str], target: str | None = None, build_missing: Literal[False] = False
) -> "Library": ...
@overload
def load(
    folder: str | PathLike[str] | None = None, target: str | None = None, build_missing: bool = False
) -> "Library | BuildingLibrary": ...
def load(
    folder: str | PathLike[str] | None = None, target: str | None = None, build_missing: bool = False
) -> "Library | BuildingLibrary":
    """Opens the `--out` folder of a build. Without `target`, each call's arrays choose it.

    With `build_missing`, or without a folder, a call that is not served builds what it needs, into the cache.
    """
    # Imported late, since NumPy would slow the start of every command.
    if build_missing or folder is None:
        from kernelmill.on_demand.library import BuildingLibrary

        return BuildingLibrary(folder, target)
    from kernelmill.library.loader import Library

    return Library(folder, target)
