"""A loaded library config as bytes: a pickle that can name nothing but the models, inside gzip's checksum.

Every program that loads a library reads it, and pydantic would take ten times as long to read it as JSON.
"""

import gzip
import io
import os
import pickle
import zlib
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any

from kernelmill import paths
from kernelmill.blueprint import model
from kernelmill.blueprint.model import Target
from kernelmill.errors import Location
from kernelmill.space.config import model as config_model
from kernelmill.space.config.model import LibraryConfig

_MODELS: dict[str, Any] = {
    name: kind
    for module in (model, config_model)
    for name, kind in vars(module).items()
    if is_dataclass(kind)
}
# Bytes that were stored with other models must not be loaded.
LAYOUT = zlib.crc32(repr({name: [f.name for f in fields(kind)] for name, kind in _MODELS.items()}).encode())
_SHIPPED = "<kernelmill>/"


def portable(path: str | Path, config: Path) -> str:
    """Relative to the shipped data or to the config, so that a built folder says nothing of this machine."""
    if Path(path).is_relative_to(paths.DATA_ROOT):
        return f"{_SHIPPED}{Path(path).relative_to(paths.DATA_ROOT)}"
    return os.path.relpath(path, config.parent)


def local(path: str) -> str:
    return f"{paths.DATA_ROOT}/{path.removeprefix(_SHIPPED)}" if path.startswith(_SHIPPED) else path


def _path(path: str) -> Path:
    return Path(local(path))


def _location(file: str, line: int) -> Location:
    return Location(local(file), line)


class _Writer(pickle.Pickler):
    def __init__(self, file: io.BytesIO, config: Path) -> None:
        super().__init__(file, protocol=5)
        self._portable = cache(lambda path: portable(path, config))

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Path):
            return _path, (self._portable(value),)
        if isinstance(value, Location):
            return _location, (self._portable(value.file), value.line)
        if type(value).__name__ in _MODELS:  # without the cached properties
            return type(value), tuple(getattr(value, field.name) for field in fields(value))
        return NotImplemented


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return {**_MODELS, "_path": _path, "_location": _location}[name]


def dump_config(config: LibraryConfig, targets: tuple[Target, ...]) -> bytes:
    file = io.BytesIO()
    _Writer(file, config.path).dump((config, targets))
    return gzip.compress(file.getvalue(), compresslevel=1, mtime=0)


def load_stored_config(content: bytes) -> tuple[LibraryConfig, tuple[Target, ...]]:
    config, targets = _Reader(io.BytesIO(gzip.decompress(content))).load()
    return config, targets
