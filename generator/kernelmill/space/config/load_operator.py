"""Reads one operator's part of a library config, through every config that has a say in it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Generic, Literal, NamedTuple, TypeVar

from kernelmill.blueprint.axes import check_record, find_value
from kernelmill.blueprint.layers import shipped_blueprints
from kernelmill.blueprint.load import load_blueprint
from kernelmill.blueprint.model import Axis, Blueprint, Expression, Target
from kernelmill.blueprint.yaml_file import Document, Section
from kernelmill.errors import InputError, did_you_mean, unknown
from kernelmill.space.config.file_format import ByAxis, DomainSection, OperatorSection, SubsetSection
from kernelmill.space.config.model import Allowed, Domain, OperatorConfig, Subset

SectionT = TypeVar("SectionT", bound=Section, covariant=True)


class Layer(NamedTuple, Generic[SectionT]):
    """A section and where it was written. A later layer's key replaces an earlier one's."""

    section: SectionT
    document: Document


def last_with(layers: Sequence[Layer[SectionT]], key: str) -> Layer[SectionT] | None:
    return next((layer for layer in reversed(layers) if key in layer.section.model_fields_set), None)


def load_operator(
    name: str, layers: list[Layer[OperatorSection]], request: bool, targets: dict[str, Target]
) -> OperatorConfig:
    blueprint = _blueprint(name, layers, targets)
    for section, document in layers:
        if section.roles:
            blueprint = _with_roles(blueprint, section, document / "roles")
    named, domains = (
        last_with(layers, "instances") or layers[-1],
        last_with(layers, "must_serve") or layers[-1],
    )
    smallest = last_with(layers, "smallest") or layers[-1]
    keep = smallest.section.smallest.keep if smallest.section.smallest else []
    axes = {axis.name for kernel in blueprint.kernels.values() for axis in kernel.axes}
    for index, axis in enumerate(keep):
        if axis not in axes:
            raise unknown("axis", axis, sorted(axes), smallest.document.at("smallest", "keep", index))
    return OperatorConfig(
        blueprint=blueprint,
        subsets=_subsets(blueprint, layers, request),
        instances={n: named.document.at("instances", i) for i, n in enumerate(named.section.instances or [])},
        must_serve=tuple(
            _domain(blueprint, section, domains.document / "must_serve" / index)
            for index, section in enumerate(domains.section.must_serve or [])
        ),
        smallest=smallest.document.at("smallest") if smallest.section.smallest else None,
        keep=tuple(keep),
        location=layers[-1].document.at(),
    )


def _blueprint(name: str, layers: list[Layer[OperatorSection]], targets: dict[str, Target]) -> Blueprint:
    section, document = last_with(layers, "blueprint") or layers[0]
    shipped = shipped_blueprints()
    if section.blueprint is None and name not in shipped:
        cause = f"unknown operator '{name}' (one of your own needs `blueprint: PATH`)"
        raise InputError(cause + did_you_mean(name, shipped), document.at())
    path = shipped[name] if section.blueprint is None else document.existing(section.blueprint, "blueprint")
    blueprint = load_blueprint(path, targets)
    if blueprint.operator != name:
        raise InputError(f"{path} defines '{blueprint.operator}', not '{name}'", document.at("blueprint"))
    return blueprint


def _with_roles(blueprint: Blueprint, section: OperatorSection, document: Document) -> Blueprint:
    dtype = blueprint.traits.get("dtype")
    if dtype is None or not dtype.records:
        raise InputError(f"{blueprint.operator} has no dtype trait with roles", document.at())
    records = dict(dtype.records)
    any_text = all(kernel.host_function for kernel in blueprint.kernels.values())
    for written, roles in section.roles.items():
        value = find_value(dtype, written, document.at(written))
        records[value] = records[value] | roles
        named = {
            name: trait for name, trait in blueprint.traits.items() if name in dtype.records[value].values()
        }
        check_record(records[value], dtype.records[value], named, document / written, any_text)
    changed = replace(dtype, records=records)
    kernels = {
        name: replace(kernel, traits=tuple(changed if trait is dtype else trait for trait in kernel.traits))
        for name, kernel in blueprint.kernels.items()
    }
    return replace(blueprint, traits=blueprint.traits | {"dtype": changed}, kernels=kernels)


def _allowed(wanted: ByAxis, axes: Iterable[Axis], what: str, document: Document) -> dict[str, Allowed]:
    """Checks names and values. Kernels may each have an axis of one name, with values of their own."""
    merged: dict[str, Axis] = {}
    for axis in axes:
        earlier = merged.get(axis.name, axis).values
        merged[axis.name] = replace(axis, values=tuple(dict.fromkeys(earlier + axis.values)))
    allowed = {}
    for name, values in wanted.items():
        if name not in merged:
            raise unknown(what, name, merged, document.at(name))
        found = (find_value(merged[name], value, document.at(name, i)) for i, value in enumerate(values))
        allowed[name] = Allowed(tuple(dict.fromkeys(found)), document.at(name))
    return allowed


def _subsets(blueprint: Blueprint, layers: list[Layer[OperatorSection]], request: bool) -> tuple[Subset, ...]:
    listing = last_with(layers, "subsets")
    if listing is None:
        narrows = any(layer.section.model_fields_set & SubsetSection.model_fields.keys() for layer in layers)
        only_named = not narrows and last_with(layers[:1], "instances")
        return () if only_named else (_subset(blueprint, layers, layers[-1].document, request),)
    after = layers.index(listing) + 1
    entries = [
        Layer(s, listing.document / "subsets" / i) for i, s in enumerate(listing.section.subsets or [])
    ]
    return tuple(
        _subset(blueprint, [*layers[:after], entry, *layers[after:]], entry.document, request)
        for entry in entries
    )


def _subset(
    blueprint: Blueprint, layers: Sequence[Layer[SubsetSection]], entry: Document, request: bool
) -> Subset:
    kernels = blueprint.kernels.values()
    traits: dict[str, Allowed] = {}
    for section, document in layers:
        for name in section.traits:
            if name in blueprint.traits and not any(name in kernel.positions for kernel in kernels):
                cause = f"'{name}' only steers routes and no kernel has it; narrow with `kernels`"
                raise InputError(cause, document.at("traits", name))
            if any(name == choice.name for kernel in kernels for choice in kernel.choices):
                raise InputError(f"'{name}' is a choice; put it under `choices`", document.at("traits", name))
        traits |= _allowed(section.traits, blueprint.traits.values(), "trait", document / "traits")
    chooser = last_with(layers, "choices")
    return Subset(
        location=entry.at(),
        kernels=_kernels(blueprint, last_with(layers, "kernels")),
        traits=traits,
        where=tuple(Expression(s.where, document.at("where")) for s, document in layers if s.where),
        choices=_choices(blueprint, chooser) if chooser else "default",
        choices_location=chooser.document.at("choices") if chooser else None,
        requested=_requested(blueprint, last_with(layers, "request"), request),
    )


def _requested(blueprint: Blueprint, layer: Layer[SubsetSection] | None, otherwise: bool) -> tuple[str, ...]:
    axes = tuple(dict.fromkeys(axis.name for kernel in blueprint.kernels.values() for axis in kernel.axes))
    request: object = layer.section.request if layer else otherwise
    if layer is None or not isinstance(request, list):
        return axes if request else ()
    for index, name in enumerate(request):
        if name not in axes:
            raise unknown("axis", name, axes, layer.document.at("request", index))
    return tuple(request)


def _kernels(blueprint: Blueprint, layer: Layer[SubsetSection] | None) -> Allowed | None:
    if layer is None:
        return None
    for index, name in enumerate(names := layer.section.kernels or []):
        if name not in blueprint.kernels:
            raise unknown("kernel", name, blueprint.kernels, layer.document.at("kernels", index))
    return Allowed(tuple(names), layer.document.at("kernels"))


def _choices(
    blueprint: Blueprint, layer: Layer[SubsetSection]
) -> Literal["default", "all"] | dict[str, Allowed]:
    wanted: object = layer.section.choices
    if not isinstance(wanted, dict):
        return "all" if wanted == "all" else "default"
    choices = [choice for kernel in blueprint.kernels.values() for choice in kernel.choices]
    return _allowed(wanted, choices, "choice", layer.document / "choices")


def _domain(blueprint: Blueprint, section: DomainSection, document: Document) -> Domain:
    traits = _allowed(section.traits, blueprint.keyed, "keyed trait", document / "traits")
    for axis in blueprint.keyed:
        if axis.fits and axis.name in traits:
            named = traits[axis.name]
            values = (value for value in axis.values if {value, axis.standard_for(value)} & {*named.values})
            traits[axis.name] = replace(named, values=tuple(values))
        elif axis.on_request and not axis.fits:
            traits.setdefault(axis.name, Allowed(axis.standard, document.at()))
    return Domain(document.at(), traits, document.expression("where", section.where))
