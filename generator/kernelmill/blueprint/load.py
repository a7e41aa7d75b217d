"""Reads a blueprint and checks everything that can be checked without enumerating it."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from kernelmill.blueprint import axes
from kernelmill.blueprint.catalogue import load_targets
from kernelmill.blueprint.file_format import ArgumentSection, BlueprintFile, FactSection, FilesSection
from kernelmill.blueprint.kernels import read_kernel, read_rules
from kernelmill.blueprint.layers import merge_layers, read_layers
from kernelmill.blueprint.model import Argument, Axis, Blueprint, Fact, Route
from kernelmill.blueprint.scope import call_scope, kernel_scope
from kernelmill.blueprint.yaml_file import Document, check_exists
from kernelmill.errors import InputError, unknown
from kernelmill.paths import OPERATORS


def load_blueprint(path: Path) -> Blueprint:
    layers = read_layers(path.resolve())
    document = merge_layers(layers)
    file = document.validate(BlueprintFile)
    facts = {name: _fact(name, section, document / "facts" / name) for name, section in file.facts.items()}
    traits = {
        name: axes.read_trait(name, section, facts, document / "traits" / name)
        for name, section in file.traits.items()
    }
    for trait in traits.values():
        axes.check_records(trait, traits, document / "traits" / trait.name)
    rules = read_rules(file.rules, document / "rules")
    kernels = {
        name: read_kernel(name, file.operator, section, traits, rules, document / "kernels" / name)
        for name, section in file.kernels.items()
    }
    for rule in rules:
        if not any(rule in kernel.rules for kernel in kernels.values()):
            raise InputError("no kernel has all the traits that this rule names", rule.require.location)
    host, python, include_dirs = _code(layers)
    blueprint = Blueprint(
        operator=file.operator,
        summary=file.summary,
        path=layers[-1].path,
        extended=tuple(layer.path for layer in layers[:-1]),
        host=host,
        python=python,
        include_dirs=include_dirs,
        arguments=tuple(
            replace(_argument(n, s, traits, document / "arguments" / n), since=s.since)
            for n, s in file.arguments.items()
        ),
        facts=facts,
        traits=traits,
        calls=read_rules(file.calls, document / "calls"),
        routes=_routes(file, document),
        kernels=kernels,
        targets=load_targets(),
    )
    _check_expressions(blueprint)
    return blueprint


def _code(layers: list[Document]) -> tuple[tuple[Path, ...], Path | None, tuple[Path, ...]]:
    """The host code, the Python and the include folders. Each file's paths are relative to its own folder."""
    host: tuple[Path, ...] = ()
    python: Path | None = None
    include_dirs: list[Path] = []
    for layer in layers:
        keys = [key for key in FilesSection.model_fields if key in layer.data]
        file = layer.holding({key: layer / key for key in keys}).validate(FilesSection)
        folder = _folder(file, layer)
        home = folder or layer.path.parent
        host = tuple(home.joinpath(name).resolve() for name in file.host) or host
        python = home.joinpath(file.python).resolve() if file.python else python
        include_dirs += [folder] if folder else []
        include_dirs += [layer.existing(name, "include_dirs", folder=True) for name in file.include_dirs]
    return host, python, tuple(dict.fromkeys(include_dirs))


def _folder(file: FilesSection, document: Document) -> Path | None:
    if file.folder is None:
        return None
    shipped = {path.name: path for path in OPERATORS.iterdir()}
    if file.folder in shipped and not (document.path.parent / file.folder).exists():
        return shipped[file.folder]
    return document.existing(file.folder, "folder", folder=True)


def check_code_exists(blueprint: Blueprint) -> None:
    """Only a build needs the host code and the Python, so a blueprint can be planned before they exist."""
    for key, paths in (("host", blueprint.host), ("python", [blueprint.python])):
        for index, path in enumerate(paths):
            if path and not path.is_file():
                check_exists(path, merge_layers(read_layers(blueprint.path)).at(key, index))


def _check_expressions(blueprint: Blueprint) -> None:
    for kernel in blueprint.kernels.values():
        for axis in (*blueprint.traits.values(), *kernel.choices):
            if axis.name in blueprint.facts:
                raise InputError(f"'{axis.name}' is both an axis and a fact; rename one", axis.location)
        kernel_scope(blueprint, kernel)
    call_scope(blueprint)


def _fact(name: str, section: FactSection, document: Document) -> Fact:
    axes.check_name(name, document.at())
    values = tuple(sorted(set(section.values)))
    low, high = (values[0], values[-1]) if values else (section.min, section.max)
    if low > high:
        raise InputError(f"min {low} is above max {high}", document.at())
    return Fact(name, low, high, values, section.size, section.doc, section.tuned)


def _argument(
    name: str, section: ArgumentSection, traits: Mapping[str, Axis], document: Document
) -> Argument:
    if len(section.model_fields_set & {"type", "enum", "trait", "input", "output"}) != 1:
        raise InputError(
            "an argument takes exactly one of type, enum, trait, input and output", document.at()
        )
    if section.type:
        return Argument(name, "scalar", section.doc, type=section.type, count=section.count or 0)
    if section.count:
        raise InputError("count goes with type", document.at("count"))
    if section.enum:
        axes.check_distinct(section.enum, document / "enum")
        return Argument(name, "enum", section.doc, values=tuple(section.enum))
    if section.trait:
        if section.trait not in (keyed := [trait.name for trait in traits.values() if trait.keyed]):
            raise unknown("keyed trait", section.trait, keyed, document.at("trait"))
        return Argument(name, "trait", section.doc, values=traits[section.trait].values, trait=section.trait)
    if section.input is not None:
        return Argument(name, "input", section.doc, rank=section.input)
    return Argument(name, "output", section.doc, rank=section.output or 0)


def _routes(file: BlueprintFile, document: Document) -> tuple[Route, ...]:
    routes = []
    for name, section in file.routes.items():
        entry = document / "routes" / name
        axes.check_distinct(section.kernels, entry / "kernels")
        for index, kernel in enumerate(section.kernels):
            if kernel not in file.kernels:
                raise unknown("kernel", kernel, file.kernels, entry.at("kernels", index))
        routes.append(Route(name, entry.expression("when", section.when), tuple(section.kernels)))
    for kernel in file.kernels if routes else ():
        if not any(kernel in route.kernels for route in routes):
            raise InputError(f"kernel '{kernel}' is in no route, so it never runs", document.at("routes"))
    return tuple(routes) or (Route(file.operator, None, tuple(file.kernels)),)
