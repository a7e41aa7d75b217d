"""A hash of what a verdict depends on beside the instances: host code, and the Python that judges."""

import ast
import hashlib
import sys
import sysconfig
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from kernelmill.errors import InputError
from kernelmill.library.calls import Operator
from kernelmill.paths import OPERATORS

_HOST_DIGEST = "share/kernelmill/host.sha256"  # unlike the library itself, the same with other instances
_PACKAGE = Path(__file__).parents[1]
_JUDGING_PACKAGES = ("library", "profile")
_INSTALLED = tuple(Path(sysconfig.get_path(name)) for name in ("purelib", "platlib"))


def operator_fingerprint(operator: Operator) -> str:
    if not (digest := operator.library.folder / _HOST_DIGEST).is_file():
        raise InputError(f"{operator.library.folder} has no {_HOST_DIGEST}; run `kernelmill build` again")
    assert operator.blueprint.python is not None
    own = sorted(operator.blueprint.python.parent.glob("*.py"))
    judges = [path for name in _JUDGING_PACKAGES for path in sorted((_PACKAGE / name).rglob("*.py"))]
    if operator.blueprint.extended:  # a variant's Python builds on the shipped operators'
        judges += sorted(OPERATORS.glob("*/*.py"))
    parts = [
        digest.read_bytes(),
        *(path.read_bytes() for path in judges),
        *_with_imports(own, {"kernelmill"}),
    ]
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()


def _with_imports(files: list[Path], seen: set[str]) -> Iterator[bytes]:
    """Of an installed package, the time of its installation stands for the contents."""
    for path in files:
        yield (source := path.read_bytes())
        for name in sorted(_imported_names(source) - sys.stdlib_module_names):
            if name in seen:
                continue
            seen.add(name)
            for root in _roots(name):
                if any(map(root.is_relative_to, _INSTALLED)):
                    main = root / "__init__.py"
                    yield str((main if main.exists() else root).stat().st_mtime_ns).encode()
                else:
                    yield from _with_imports(sorted(root.rglob("*.py")) if root.is_dir() else [root], seen)


def _imported_names(source: bytes) -> set[str]:
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except (SyntaxError, ValueError):  # an extension module, or a file that nothing imports
        return set()
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    return {name.partition(".")[0] for name in names}


def _roots(name: str) -> list[Path]:
    """The file or the folders of a top-level module, found without importing it."""
    try:
        spec = find_spec(name)
    except ValueError:  # made in memory
        return []
    places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    return [Path(place) for place in places if place and Path(place).exists()]
