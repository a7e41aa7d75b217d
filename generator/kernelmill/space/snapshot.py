"""What a build stores under share/kernelmill, so that its folder can be loaded and explained anywhere."""

import json
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from kernelmill import paths
from kernelmill.blueprint.model import Blueprint
from kernelmill.errors import InputError, unknown
from kernelmill.space.model import Atom, Correction, KernelSpace, OperatorSpace, Space, Winner
from kernelmill.space.stored_config import LAYOUT, dump_config, load_stored_config, local, portable

VERSION = 4
FOLDER = "share/kernelmill"
CONFIG = "config.pickle.gz"


def _dump(data: Any) -> bytes:
    return json.dumps(data, separators=(",", ":")).encode()


def _python_folder(blueprint: Blueprint) -> str | None:
    """Where a user's Python files are copied to. Shipped ones come with the package that loads them."""
    shipped = blueprint.python is None or blueprint.python.is_relative_to(paths.OPERATORS)
    return None if shipped else f"{FOLDER}/python/{blueprint.operator}"


def snapshot_files(space: Space, occupancy: Mapping[tuple[str, str], int] | None = None) -> dict[str, bytes]:
    """Contents by path, relative to the output folder. `occupancy` is by target and instance name."""
    from kernelmill.space.tuning.sources import source_hash

    blueprints = space.blueprints
    library = {
        "version": VERSION,
        "layout": LAYOUT,
        "config": portable(space.config.path, space.config.path),
        "targets": [target.name for target in space.targets],
        "only": space.only,
        "sources": {
            f"{name} {kernel.name} {target.name}": source_hash(blueprint, kernel, target)
            for name, blueprint in blueprints.items()
            for kernel in blueprint.kernels.values()
            for target in space.targets
        },
    }
    files = {
        f"{FOLDER}/library.json": _dump(library),
        f"{FOLDER}/{CONFIG}": dump_config(space.config, space.targets),
    }
    for (name, target), operator in space.operators.items():
        kernels = {
            kernel: {
                "rows": [instance.values for instance in found.instances],
                "occupancy": [(occupancy or {}).get((target, each.name), 0) for each in found.instances],
                "winners": found.winners,
                "corrections": found.corrections,
            }
            for kernel, found in operator.kernels.items()
        }
        files[f"{FOLDER}/{name}.{operator.target.file_name}.json"] = _dump(
            {"cover": operator.cover, "kernels": kernels}
        )
    for blueprint in blueprints.values():
        if blueprint.python and (folder := _python_folder(blueprint)):
            files |= {
                f"{folder}/{p.name}": p.read_bytes() for p in sorted(blueprint.python.parent.glob("*.py"))
            }
    return files


class Snapshot:
    def __init__(self, folder: Path, library: dict[str, Any]) -> None:
        self.folder, self._library = folder, library
        with self._reading("library.json"):
            self.only: str | None = library["only"]
            self._sources: dict[str, str] = dict(library["sources"])
        with self._reading(CONFIG) as path:
            self.config, targets = load_stored_config(path.read_bytes())
            self.name, self.prefix = self.config.name, self.config.prefix
            self.blueprints = {name: self._moved(o.blueprint) for name, o in self.config.operators.items()}
            self.targets = {target.name: target for target in targets}
        self.operator_space = cache(self._operator_space)

    @contextmanager
    def _reading(self, name: str) -> Iterator[Path]:
        path = self.folder / FOLDER / name
        try:
            yield path
        except PermissionError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}") from None
        except Exception as error:  # content of another shape can raise anything
            raise InputError(
                f"{path} is missing or damaged; {_rebuild(self.folder, self._library)}"
            ) from error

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
        blueprint, kernels = self.blueprints[operator], {}
        with self._reading(f"{operator}.{self.targets[target].file_name}.json") as path:
            stored = json.loads(path.read_bytes())
            for name, kernel in blueprint.kernels.items():
                own, maker = stored["kernels"][name], instance_maker(blueprint, kernel, self.targets[target])
                instances = maker.make(map(tuple, own["rows"]))
                for instance, occupancy in zip(instances, own["occupancy"], strict=True):
                    instance.occupancy = occupancy
                winners = (Winner(t, tuple(s), tuple(c)) for t, s, c in own["winners"])
                corrections = (
                    Correction(t, tuple(Atom(*a) for a in guard), tuple((tuple(c), f) for c, f in rivals))
                    for t, guard, rivals in own["corrections"]
                )
                kernels[name] = KernelSpace(kernel, instances, tuple(winners), tuple(corrections))
            return OperatorSpace(blueprint, self.targets[target], kernels, stored["cover"])


def load_snapshot(folder: str | Path) -> Snapshot:
    folder = Path(folder).resolve()
    path = folder / FOLDER / "library.json"
    try:
        library = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{folder} is not a built library: it has no {FOLDER}/{path.name}") from None
    except ValueError:
        raise InputError(f"{path} is damaged; build the library again") from None
    if isinstance(library, dict) and (library.get("version"), library.get("layout")) == (VERSION, LAYOUT):
        return Snapshot(folder, library)
    raise InputError(f"{folder} was built by another version of kernelmill; {_rebuild(folder, library)}")


def _rebuild(folder: Path, library: Any) -> str:
    config, options = "CONFIG", []
    with suppress(LookupError, TypeError):
        options = [word for target in library["targets"] for word in ("--target", target)]
        options += ["--only", library["only"]] if library["only"] else []
        config = local(library["config"] if "config" in library else library["objects"][-1][1]["path"][1])
    name = Path(config).stem if Path(config).parent == paths.LIBRARIES else config
    return f"build it again: {shlex.join(['kernelmill', 'build', name, *options, '--out', str(folder)])}"
