"""The shipped operators' Python, for an operator of one's own that builds on it."""

from types import ModuleType

from kernelmill import paths
from kernelmill.library.modules import import_path


def shipped(file: str) -> ModuleType:
    """`file` is a path under operators/, as FAMILY/NAME.py."""
    return import_path(paths.OPERATORS / file)
