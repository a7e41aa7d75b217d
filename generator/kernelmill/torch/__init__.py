"""Operators as PyTorch custom ops, under `torch.ops.kernelmill`. `use` says which library runs them.

An operator is registered by a `torch_ops.py` beside its Python. What that file lists in `__all__` becomes a
name of this package.
"""

from os import PathLike
from pathlib import Path
from typing import Any

from kernelmill import paths
from kernelmill.errors import did_you_mean
from kernelmill.library.loader import Library
from kernelmill.library.modules import import_path
from kernelmill.torch.custom_ops import libraries

__all__ = ["use"]

_REGISTRATION = "torch_ops.py"


def use(folder: str | PathLike[str], target: str | None = None) -> Library:
    """From now on, each operator that this built library holds runs from it."""
    library = Library(folder, target)
    for blueprint in library.snapshot.blueprints.values():
        if blueprint.python and (path := blueprint.python.with_name(_REGISTRATION)).exists():
            _register(path)
    libraries.update(dict.fromkeys(library.operators, library))
    return library


def _register(path: Path) -> None:
    module = import_path(path)
    globals().update({name: getattr(module, name) for name in module.__all__})
    __all__.extend(name for name in module.__all__ if name not in __all__)


def __getattr__(name: str) -> Any:
    raise AttributeError(f"{__name__} has no '{name}'{did_you_mean(name, __all__)}")


for _shipped in sorted(paths.OPERATORS.glob(f"*/{_REGISTRATION}")):
    _register(_shipped)
