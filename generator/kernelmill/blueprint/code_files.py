"""Where an operator's code is. Each file of a blueprint names paths relative to its own folder."""

import os
from dataclasses import dataclass
from pathlib import Path

from kernelmill.blueprint.file_format import LayerSection
from kernelmill.blueprint.yaml_file import Document
from kernelmill.errors import InputError
from kernelmill.paths import OPERATORS


@dataclass
class CodeFiles:
    host: tuple[Path, ...] = ()
    python: Path | None = None
    include_dirs: tuple[Path, ...] = ()
    host_layers: int = 0  # how many of the files, from the furthest, the host code was written for


def find_code(layers: list[Document]) -> CodeFiles:
    code = CodeFiles(host_layers=len(layers))
    for count, layer in enumerate(layers, 1):
        keys = [key for key in LayerSection.model_fields if key in layer.data]
        file = layer.holding({key: layer / key for key in keys}).validate(LayerSection)
        folder = _folder(file, layer)
        home = folder or layer.path.parent
        if file.host:
            code.host = tuple(layer.path_to(name, "host", base=home) for name in file.host)
            code.host_layers = count
        if file.python:
            code.python = layer.path_to(file.python, "python", base=home)
        own = [home] if folder or count > 1 else []
        own += [layer.existing(name, "include_dirs", folder=True) for name in file.include_dirs]
        own = [path for path in dict.fromkeys(own) if path not in code.include_dirs]
        _check_not_hidden(file, layer, own, code.include_dirs)
        code.include_dirs += tuple(own)
    return code


def _folder(file: LayerSection, document: Document) -> Path | None:
    if file.folder is None:
        return None
    shipped = {path.name: path for path in OPERATORS.iterdir()}
    if file.folder in shipped and not (document.path.parent / file.folder).exists():
        return shipped[file.folder]
    return document.existing(file.folder, "folder", folder=True)


def _check_not_hidden(
    file: LayerSection, document: Document, own: list[Path], earlier: tuple[Path, ...]
) -> None:
    """The extended blueprint's folders are searched first, so that its code finds its own headers."""
    for name, hook in file.hooks.items():
        header = (hook or {}).get("header")
        if header and any(os.access(folder / header, os.R_OK) for folder in own):
            for hidden in (folder / header for folder in earlier if (folder / header).is_file()):
                raise InputError(
                    f"{hidden} has the same name; rename yours", document.at("hooks", name, "header")
                )
