"""What a build stores under share/kernelmill, so that its folder can be loaded and explained anywhere."""

import json
from dataclasses import fields, is_dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from kernelmill import paths
from kernelmill.blueprint import model
from kernelmill.blueprint.model import Blueprint, Target
from kernelmill.errors import InputError, Location, unknown
from kernelmill.space.config import model as config_model
from kernelmill.space.config.model import LibraryConfig
from kernelmill.space.model import KernelSpace, OperatorSpace, Space, Winner

VERSION = 1
FOLDER = "share/kernelmill"

_CLASSES = {
    name: kind
    for module in (model, config_model)
    for name, kind in vars(module).items()
    if is_dataclass(kind)
}
_SHIPPED = "<kernelmill>/"


def _portable(path: str) -> str:
    """Shipped files are named from the data root, so that a snapshot is the same in every checkout."""
    root = f"{paths.DATA_ROOT}/"
    return _SHIPPED + path.removeprefix(root) if path.startswith(root) else path


def _local(path: str) -> str:
    return f"{paths.DATA_ROOT}/{path.removeprefix(_SHIPPED)}" if path.startswith(_SHIPPED) else path


def _encode(value: Any, objects: list[Any], places: dict[int, int]) -> Any:
    """JSON for the frozen models. Each object is stored once, in `objects`, after those that it holds."""
    if isinstance(value, int | str | None):
        return value
    if isinstance(value, tuple):
        return ["tuple", *(_encode(item, objects, places) for item in value)]
    if isinstance(value, dict):
        return ["dict", *(_encode(item, objects, places) for pair in value.items() for item in pair)]
    if isinstance(value, Path):
        return ["path", _portable(str(value))]
    if isinstance(value, Location):
        return ["location", _portable(value.file), value.line]
    if id(value) not in places:
        members = {
            field.name: _encode(getattr(value, field.name), objects, places) for field in fields(value)
        }
        places[id(value)] = len(objects)
        objects.append([type(value).__name__, members])
    return ["object", places[id(value)]]


def _decode(value: Any, objects: list[Any]) -> Any:
    if not isinstance(value, list):
        return value
    tag, *items = value
    if tag == "object":
        return objects[items[0]]
    if tag in ("path", "location"):
        return Path(_local(items[0])) if tag == "path" else Location(_local(items[0]), items[1])
    items = [_decode(item, objects) for item in items]
    return tuple(items) if tag == "tuple" else dict(zip(items[::2], items[1::2], strict=True))


def _dump(data: Any) -> bytes:
    return json.dumps(data, separators=(",", ":")).encode()


def _python_folder(blueprint: Blueprint) -> str | None:
    """Where a user's Python files are copied to. Shipped ones come with the package that loads them."""
    shipped = blueprint.python is None or blueprint.python.is_relative_to(paths.OPERATORS)
    return None if shipped else f"{FOLDER}/python/{blueprint.operator}"


def snapshot_files(space: Space) -> dict[str, bytes]:
    """Contents by path, relative to the output folder."""
    from kernelmill.space.tuning.sources import source_hash

    objects: list[Any] = []
    _encode(space.config, objects, {})
    blueprints = space.blueprints
    library = {
        "version": VERSION,
        "targets": [target.name for target in space.targets],
        "only": space.only,
        "sources": {
            f"{name} {kernel.name} {target.name}": source_hash(blueprint, kernel, target)
            for name, blueprint in blueprints.items()
            for kernel in blueprint.kernels.values()
            for target in space.targets
        },
        "objects": objects,
    }
    files = {f"{FOLDER}/library.json": _dump(library)}
    for (name, target), operator in space.operators.items():
        kernels = {
            kernel: {"rows": [instance.values for instance in found.instances], "winners": found.winners}
            for kernel, found in operator.kernels.items()
        }
        files[f"{FOLDER}/{name}.{target}.json"] = _dump({"cover": operator.cover, "kernels": kernels})
    for blueprint in blueprints.values():
        if blueprint.python and (folder := _python_folder(blueprint)):
            files |= {
                f"{folder}/{p.name}": p.read_bytes() for p in sorted(blueprint.python.parent.glob("*.py"))
            }
    return files


class Snapshot:
    def __init__(self, folder: Path, library: dict[str, Any]) -> None:
        objects: list[Any] = []
        for name, members in library["objects"]:
            kind: Any = _CLASSES[name]
            objects.append(kind(**{key: _decode(value, objects) for key, value in members.items()}))
        self.folder = folder
        self.config: LibraryConfig = objects[-1]
        self.name, self.prefix = self.config.name, self.config.prefix
        self.only: str | None = library["only"]
        self.blueprints = {name: self._moved(o.blueprint) for name, o in self.config.operators.items()}
        known = next(iter(self.blueprints.values())).targets
        self.targets: dict[str, Target] = {name: known[name] for name in library["targets"]}
        self._sources: dict[str, str] = library["sources"]
        self.operator_space = cache(self._operator_space)

    def _moved(self, blueprint: Blueprint) -> Blueprint:
        if blueprint.python and (folder := _python_folder(blueprint)):
            return replace(blueprint, python=self.folder / folder / blueprint.python.name)
        return blueprint

    def source_hash(self, operator: str, kernel: str, target: str) -> str:
        return self._sources[f"{operator} {kernel} {target}"]

    def _operator_space(self, operator: str, target: str) -> OperatorSpace:
        from kernelmill.space.enumeration.instances import instance_maker

        if operator not in self.blueprints:
            raise unknown(f"operator of {self.folder}", operator, self.blueprints)
        if target not in self.targets:
            raise unknown(f"target of {self.folder}", target, self.targets)
        blueprint, stored = self.blueprints[operator], _read(self.folder, f"{operator}.{target}.json")
        kernels = {}
        for name, kernel in blueprint.kernels.items():
            rows, winners = stored["kernels"][name]["rows"], stored["kernels"][name]["winners"]
            instances = instance_maker(blueprint, kernel, self.targets[target]).make(map(tuple, rows))
            kernels[name] = KernelSpace(
                kernel, instances, tuple(Winner(t, tuple(s), tuple(c)) for t, s, c in winners)
            )
        return OperatorSpace(blueprint, self.targets[target], kernels, stored["cover"])


def _read(folder: Path, name: str) -> Any:
    try:
        return json.loads((folder / FOLDER / name).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{folder} is not a built library: it has no {FOLDER}/{name}") from None
    except ValueError:
        raise InputError(f"{folder / FOLDER / name} is damaged; build the library again") from None


def load_snapshot(folder: str | Path) -> Snapshot:
    folder = Path(folder).resolve()
    library = _read(folder, "library.json")
    try:
        if library["version"] == VERSION:
            return Snapshot(folder, library)
    except (LookupError, TypeError):
        pass
    raise InputError(f"{folder} was built by another version of kernelmill; build it again")
