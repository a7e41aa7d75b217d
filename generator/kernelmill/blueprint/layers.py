"""`extends`: a blueprint's files, and the one document that they make when laid over each other."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from kernelmill import paths
from kernelmill.blueprint.file_format import BlueprintFile
from kernelmill.blueprint.yaml_file import Document, read_yaml
from kernelmill.errors import InputError, did_you_mean

MAX_EXTENDS = 16

Keys = tuple[Any, ...]  # the way from the top of a file to one of its parts


def shipped_blueprints() -> dict[str, Path]:
    return {path.stem: path for path in sorted(paths.BLUEPRINTS.glob("*.yaml"))}


def read_layers(path: Path) -> list[Document]:
    """The blueprint and all that it extends, the furthest first."""
    layers = [read_yaml(path)]
    while isinstance(layers[0].data, dict) and layers[0].data.get("extends") is not None:
        entry = layers[0] / "extends"
        parent = _parent(entry)
        if any(parent == layer.path for layer in layers):
            raise InputError(f"extends goes round in a circle, back to {parent}", entry.at())
        if len(layers) == MAX_EXTENDS:
            raise InputError(f"extends is more than {MAX_EXTENDS} files deep", entry.at())
        layers.insert(0, replace(read_yaml(parent), indirections=entry.indirections))
        if not isinstance(layers[0].data, dict) or "operators" in layers[0].data:
            raise InputError(f"{parent} is not a blueprint", entry.at())
    return [_with_hooks_key(layer, layers[:count]) for count, layer in enumerate(layers)]


def _with_hooks_key(layer: Document, earlier: list[Document]) -> Document:
    """A top-level key that names an inherited hook is short for an entry of `hooks`."""
    declared = [each.data["hooks"] for each in earlier if isinstance(each.data.get("hooks"), dict)]
    short = {name: layer / name for hooks in declared for name in hooks if name in layer.data}
    short = {name: entry for name, entry in short.items() if name not in BlueprintFile.model_fields}
    if not short:
        return layer
    if layer.data.get("hooks") is not None:
        name = next(iter(short))
        raise InputError(f"this file has 'hooks'; put '{name}' under it", layer.at(name))
    others = {key: layer / key for key in layer.data if key not in short}
    return layer.holding(others | {"hooks": layer.holding(short)})


def _parent(entry: Document) -> Path:
    shipped = shipped_blueprints()
    if not isinstance(entry.data, str):
        raise InputError("extends should be a shipped operator's name, or a path", entry.at())
    if entry.data in shipped:
        return shipped[entry.data]
    if entry.data.isidentifier():
        cause = f"no shipped operator is named '{entry.data}'{did_you_mean(entry.data, shipped)}"
        raise InputError(cause, entry.at())
    return entry.existing(entry.data)


def merge_layers(layers: list[Document]) -> Document:
    """Each entry of the result still knows the file and line that it came from."""
    lines = {key: entries for layer in layers for key, entries in layer.lines.items()}
    files: dict[int, dict[Any, Path]] = {}
    merged, *later = (replace(layer, lines=lines, files=files) for layer in layers)
    for layer in later:
        merged = _merge(merged, layer, ())
    return merged


def _merge(old: Document, new: Document, keys: Keys) -> Document:
    if new.data is None:
        return old
    if _is_axis(keys):
        old, new = _with_values_key(old), _with_values_key(new)
    if _is_axis(keys[:-1]) and keys[-1] == "values" and isinstance(old.data, dict):
        new = _as_records(new)
    if isinstance(old.data, dict) and isinstance(new.data, dict):
        entries = {key: old / key for key in old.data}
        for key in new.data:
            entries[key] = _merge(old / key, new / key, (*keys, key)) if key in entries else new / key
        if len(keys) == 3 and keys[-1] == "pipelines":  # their order is one of preference
            entries = {key: entries[key] for key in new.data if key not in old.data} | entries
        return old.holding(entries)
    if old.data is not None and _accumulates(keys):
        first, second = (new, old) if keys[-1] == "defaults" else (old, new)
        items = _items(first)
        known = {repr(item.data) for item in items}
        return old.holding(items + [item for item in _items(second) if repr(item.data) not in known])
    return new


def _is_axis(keys: Keys) -> bool:
    return (len(keys) == 2 and keys[0] == "traits") or (len(keys) in (4, 6) and keys[-2] == "choices")


def _accumulates(keys: Keys) -> bool:
    """Whether a later file adds to this list. It replaces any other."""
    if _is_axis(keys[:-1]):
        return keys[-1] in ("values", "on_request")
    return keys[0] == "kernels" and len(keys) in (3, 5) and keys[-1] in ("traits", "needs", "defaults")


def _with_values_key(axis: Document) -> Document:
    return axis.holding({"values": axis}) if isinstance(axis.data, list) else axis


def _as_records(values: Document) -> Document:
    """A list of names, laid over records, must not replace them."""
    if not isinstance(values.data, list) or any(isinstance(value, list | dict) for value in values.data):
        return values
    return values.holding({item.data: item.holding({}) for item in _items(values)})


def _items(listing: Document) -> list[Document]:
    return [listing / i for i in range(len(listing.data))] if isinstance(listing.data, list) else [listing]
