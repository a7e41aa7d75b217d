"""Imports an operator's Python by path, as a module of a package made of its folder."""

import hashlib
import importlib
import sys
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType

from kernelmill.blueprint.model import Blueprint
from kernelmill.errors import InputError


def operator_module(blueprint: Blueprint) -> ModuleType:
    path = blueprint.python
    if path is None:
        raise InputError(
            f"{blueprint.operator} has no Python: name its file as `python:` in {blueprint.path}"
        )
    return import_path(path)


def import_path(path: Path) -> ModuleType:
    """The package is named after its folder's contents too, so that changed files are imported afresh."""
    contents = [(file, file.read_bytes()) for file in sorted(path.parent.glob("*.py"))]
    package = "kernelmill_operator_" + hashlib.sha256(repr(contents).encode()).hexdigest()[:16]
    spec = ModuleSpec(package, None, is_package=True)
    spec.submodule_search_locations = [str(path.parent)]
    if package not in sys.modules:
        importlib.invalidate_caches()
        sys.modules[package] = module_from_spec(spec)
    # The folder belongs to a build or to the installed package, so no bytecode is left in it.
    previous, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        return importlib.import_module(f"{package}.{path.stem}")
    finally:
        sys.dont_write_bytecode = previous
