"""Operators as PyTorch custom ops, under `torch.ops.kernelmill`. `use` says which library runs them.

An operator is registered by a `torch_ops.py` beside its Python. What that file lists in `__all__` becomes a
name of this package.
"""

from os import PathLike
from pathlib import Path
from typing import Any

import kernelmill
from kernelmill import paths
from kernelmill.errors import did_you_mean
from kernelmill.library.loader import Library
from kernelmill.library.modules import import_path
from kernelmill.on_demand.library import BuildingLibrary
from kernelmill.torch.in_use import in_use

__all__ = ["use"]

_REGISTRATION = "torch_ops.py"


def use(
    folder: str | PathLike[str] | None = None, target: str | None = None, build_missing: bool = False
) -> Library | BuildingLibrary:
    """From now on, each operator that this built library holds runs from it.

    With `build_missing`, a call that it does not serve builds what it needs. Without a folder every call
    does, as before the first `use`.
    """
    library = kernelmill.load(folder, target, build_missing)
    building = library if isinstance(library, BuildingLibrary) else None
    given = library.given if isinstance(library, BuildingLibrary) else library
    for blueprint in given.snapshot.blueprints.values() if given else ():
        if blueprint.python and (path := blueprint.python.with_name(_REGISTRATION)).exists():
            _register(path)
    in_use.change(given, building)
    return library


def _register(path: Path) -> None:
    module = import_path(path)
    globals().update({name: getattr(module, name) for name in module.__all__})
    __all__.extend(name for name in module.__all__ if name not in __all__)


def __getattr__(name: str) -> Any:
    raise AttributeError(f"{__name__} has no '{name}'{did_you_mean(name, __all__)}")


for _shipped in sorted(paths.OPERATORS.glob(f"*/{_REGISTRATION}")):
    _register(_shipped)
