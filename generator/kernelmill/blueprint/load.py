"""Reads a blueprint and checks everything that can be checked without enumerating it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from kernelmill.blueprint import axes
from kernelmill.blueprint.arguments import read_arguments
from kernelmill.blueprint.code_files import find_code
from kernelmill.blueprint.file_format import BlueprintFile, FactSection
from kernelmill.blueprint.kernels import read_kernel, read_rules
from kernelmill.blueprint.layers import merge_layers, read_layers
from kernelmill.blueprint.model import Blueprint, Fact, Hook, Kernel, Route, Target
from kernelmill.blueprint.scope import call_scope, kernel_scope
from kernelmill.blueprint.targets import load_targets
from kernelmill.blueprint.yaml_file import Document, check_exists
from kernelmill.errors import InputError, did_you_mean, unknown


def load_blueprint(path: Path, targets: dict[str, Target] | None = None) -> Blueprint:
    layers = read_layers(path.resolve())
    document = merge_layers(layers)
    file = document.validate(BlueprintFile)
    facts = {name: _fact(name, section, document / "facts" / name) for name, section in file.facts.items()}
    traits = {
        name: axes.read_trait(name, section, facts, document / "traits" / name)
        for name, section in file.traits.items()
    }
    for trait in traits.values():
        users = [kernel for kernel in file.kernels.values() if trait.name in kernel.traits]
        any_text = bool(users) and all(kernel.host_function for kernel in users)
        axes.check_records(trait, traits, document / "traits" / trait.name, any_text)
    rules = read_rules(file.rules, document / "rules")
    kernels = {
        name: read_kernel(name, file.operator, section, traits, rules, document / "kernels" / name)
        for name, section in file.kernels.items()
    }
    for rule in rules:
        if not any(rule in kernel.rules for kernel in kernels.values()):
            raise InputError("no kernel has all the traits that this rule names", rule.require.location)
    code = find_code(layers)
    inherited = layers[: code.host_layers]  # what the host code knows
    host_operator = _operator(inherited) or file.operator
    arguments = read_arguments(file.arguments, traits, document / "arguments")
    known = {name for layer in inherited for name in layer.data.get("arguments") or ()}
    hooks = _hooks(file, inherited, document / "hooks")
    for key, kernel in kernels.items():
        kernels[key] = replace(
            kernel,
            name=_kernel_name(key, file.operator, layers),
            host_name=_kernel_name(key, host_operator, layers),
            hooks=hooks,
            added_arguments=tuple(argument for argument in arguments if argument.name not in known),
        )
    blueprint = Blueprint(
        operator=file.operator,
        summary=file.summary,
        path=layers[-1].path,
        extended=tuple(layer.path for layer in layers[:-1]),
        host=code.host,
        host_operator=host_operator,
        python=code.python,
        include_dirs=code.include_dirs,
        arguments=arguments,
        facts=facts,
        traits=traits,
        calls=read_rules(file.calls, document / "calls"),
        routes=_routes(file, kernels, document),
        kernels={kernel.name: kernel for kernel in kernels.values()},
        targets=targets or load_targets(),
        links=tuple(sorted(document.indirections.links)),
        variables=tuple(sorted(document.indirections.variables)),
    )
    _check_expressions(blueprint)
    return blueprint


def _operator(layers: Sequence[Document]) -> str | None:
    return next((layer.data["operator"] for layer in reversed(layers) if layer.data.get("operator")), None)


def _kernel_name(name: str, operator: str, layers: Sequence[Document]) -> str:
    """An inherited kernel is named after the new operator, so that one library can hold both."""
    declared = next(n for n, layer in enumerate(layers, 1) if name in (layer.data.get("kernels") or ()))
    first = _operator(layers[:declared]) or operator
    if first == operator:
        return name
    return operator + name.removeprefix(first) if name.startswith(first) else f"{operator}_{name}"


def _hooks(file: BlueprintFile, inherited: Sequence[Document], document: Document) -> tuple[Hook, ...]:
    declared = [name for layer in inherited for name in layer.data.get("hooks") or ()]
    for name in file.hooks:
        if name not in declared:
            hint = did_you_mean(name, declared) or "; it has none"
            raise InputError(f"the extended blueprint has no hook '{name}'{hint}", document.at(name))
    return tuple(Hook(name, hook.header, hook.type) for name, hook in file.hooks.items())


def check_code_exists(blueprint: Blueprint) -> None:
    """Only a build needs the host code and the Python, so a blueprint can be planned before they exist."""
    for key, paths in (("host", blueprint.host), ("python", [blueprint.python])):
        for index, path in enumerate(paths):
            if path and not path.is_file():
                check_exists(path, merge_layers(read_layers(blueprint.path)).at(key, index))


def _check_expressions(blueprint: Blueprint) -> None:
    for kernel in blueprint.kernels.values():
        for name in {"added_arguments", *(hook.name for hook in kernel.hooks)} if kernel.hooks else ():
            if name in kernel.positions:
                raise InputError(
                    f"'{name}' is a hook's name in a Config; rename it", kernel.axis(name).location
                )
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


def _routes(file: BlueprintFile, kernels: Mapping[str, Kernel], document: Document) -> tuple[Route, ...]:
    routes = []
    for name, section in file.routes.items():
        entry = document / "routes" / name
        axes.check_distinct(section.kernels, entry / "kernels")
        for index, kernel in enumerate(section.kernels):
            if kernel not in file.kernels:
                raise unknown("kernel", kernel, file.kernels, entry.at("kernels", index))
        renamed = tuple(kernels[kernel].name for kernel in section.kernels)
        routes.append(Route(name, entry.expression("when", section.when), renamed))
    for kernel in file.kernels if routes else ():
        if not any(kernels[kernel].name in route.kernels for route in routes):
            raise InputError(f"kernel '{kernel}' is in no route, so it never runs", document.at("routes"))
    return tuple(routes) or (Route(file.operator, None, tuple(k.name for k in kernels.values())),)
