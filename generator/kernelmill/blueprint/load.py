"""Reads a blueprint and checks everything that can be checked without enumerating it."""

import re
from collections.abc import Mapping
from pathlib import Path

from kernelmill.blueprint import axes
from kernelmill.blueprint.catalogue import load_targets
from kernelmill.blueprint.file_format import (
    ArgumentSection,
    BlueprintFile,
    DefaultSection,
    FactSection,
    KernelSection,
    RuleSection,
)
from kernelmill.blueprint.host_function import read_host_function
from kernelmill.blueprint.model import (
    Argument,
    Axis,
    Blueprint,
    Default,
    Expression,
    Fact,
    Kernel,
    Route,
    Rule,
)
from kernelmill.blueprint.scope import call_scope, kernel_scope
from kernelmill.blueprint.yaml_file import Document, check_exists, read_yaml
from kernelmill.errors import InputError, unknown
from kernelmill.paths import OPERATORS


def load_blueprint(path: Path) -> Blueprint:
    document = read_yaml(path.resolve())
    file = document.validate(BlueprintFile)
    facts = {name: _fact(name, section, document / "facts" / name) for name, section in file.facts.items()}
    traits = {
        name: axes.read_trait(name, section, facts, document / "traits" / name)
        for name, section in file.traits.items()
    }
    for trait in traits.values():
        axes.check_records(trait, traits, document / "traits" / trait.name)
    kernels = {
        name: _kernel(name, file.operator, section, traits, document / "kernels" / name)
        for name, section in file.kernels.items()
    }
    folder = _folder(file, document)
    home = folder or document.path.parent
    include_dirs = [document.existing(name, "include_dirs", folder=True) for name in file.include_dirs]
    blueprint = Blueprint(
        operator=file.operator,
        summary=file.summary,
        path=document.path,
        host=tuple(home.joinpath(name).resolve() for name in file.host),
        python=home.joinpath(file.python).resolve() if file.python else None,
        include_dirs=(folder, *include_dirs) if folder else tuple(include_dirs),
        arguments=tuple(
            _argument(n, s, traits, document / "arguments" / n) for n, s in file.arguments.items()
        ),
        facts=facts,
        traits=traits,
        calls=_rules(file.calls, document / "calls"),
        routes=_routes(file, document),
        kernels=kernels,
        targets=load_targets(),
    )
    _check_expressions(blueprint)
    return blueprint


def _folder(file: BlueprintFile, document: Document) -> Path | None:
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
                check_exists(path, read_yaml(blueprint.path).at(key, index))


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


def _rules(sections: Mapping[str, RuleSection], document: Document) -> tuple[Rule, ...]:
    return tuple(
        Rule(name, Expression(section.require, document.at(name, "require")), section.because)
        for name, section in sections.items()
    )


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


def _kernel(
    name: str, operator: str, section: KernelSection, traits: Mapping[str, Axis], document: Document
) -> Kernel:
    axes.check_distinct(section.traits, document / "traits")
    for index, trait in enumerate(section.traits):
        if trait not in traits:
            raise unknown("trait", trait, traits, document.at("traits", index))
    own = {trait: traits[trait] for trait in section.traits}
    for trait_axis in own.values():
        fields = {value for record in trait_axis.records.values() for value in record.values()}
        if needed := [other for other in traits if other in fields and other not in own]:
            raise InputError(
                f"{trait_axis.name} names '{needed[0]}', so list that too", document.at("traits")
            )
    choices = _choices(section, traits, own, document / "choices")
    for axis in re.findall(r"\{(\w+)\}", section.header):
        if axis not in own and axis not in choices:
            raise unknown("axis", axis, own | choices, document.at("header"))
    for let in section.let:
        axes.check_name(let, document.at("let", let))
    return Kernel(
        name=name,
        operator=operator,
        header=section.header,
        type=section.type,
        traits=tuple(own.values()),
        choices=tuple(choices.values()),
        lets={key: Expression(text, document.at("let", key)) for key, text in section.let.items()},
        rules=_rules(section.rules, document / "rules"),
        guards={key: Expression(text, document.at("guards", key)) for key, text in section.guards.items()},
        defaults=tuple(
            _default(s, choices, document / "defaults" / i) for i, s in enumerate(section.defaults)
        ),
        location=document.at(),
        host_function=read_host_function(section, document),
    )


def _choices(
    section: KernelSection, traits: Mapping[str, Axis], own: Mapping[str, Axis], document: Document
) -> dict[str, Axis]:
    choices = {
        name: axes.read_choice(name, choice, document / name) for name, choice in section.choices.items()
    }
    for name, choice in choices.items():
        if name in traits:
            raise InputError(f"'{name}' is both a trait and a choice; rename one", choice.location)
        if choice.usually and choice.usually not in (others := [other for other in choices if other != name]):
            raise unknown("choice", choice.usually, others, document.at(name, "usually"))
        axes.check_records(choice, own, document / name)
    return choices


def _default(section: DefaultSection, choices: Mapping[str, Axis], document: Document) -> Default:
    use = {}
    for name, value in section.use.items():
        if name not in choices:
            raise unknown("choice", name, choices, document.at("use", name))
        use[name] = axes.find_value(choices[name], value, document.at("use", name))
    when, prefer = document.expression("when", section.when), document.expression("prefer", section.prefer)
    return Default(use, when, prefer, document.at())
