"""Reads a blueprint's arguments, which make its C struct."""

from collections.abc import Mapping
from dataclasses import replace

from kernelmill.blueprint import axes
from kernelmill.blueprint.file_format import ArgumentSection
from kernelmill.blueprint.model import ELEMENT_BYTES, Argument, Axis
from kernelmill.blueprint.yaml_file import Document
from kernelmill.errors import InputError, unknown


def read_arguments(
    sections: Mapping[str, ArgumentSection], traits: Mapping[str, Axis], document: Document
) -> tuple[Argument, ...]:
    integers = [
        name for name, s in sections.items() if s.type in ("int32", "int64", "uint64") and not s.count
    ]
    arguments = []
    for name, section in sections.items():
        argument = _argument(name, section, traits, document / name)
        _check_tensor(argument, section, integers, document / name)
        tensor = replace(argument, element=section.element or "", shape=tuple(section.shape))
        optional = section.optional or section.since > 1  # an earlier program leaves it null
        arguments.append(replace(tensor, since=section.since, optional=optional))
    return tuple(arguments)


def _argument(
    name: str, section: ArgumentSection, traits: Mapping[str, Axis], document: Document
) -> Argument:
    if len(section.model_fields_set & {"type", "enum", "trait", "struct", "input", "output"}) != 1:
        raise InputError(
            "an argument takes exactly one of type, enum, trait, struct, input and output", document.at()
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
    if section.struct:
        return Argument(name, "input", section.doc, struct=section.struct)
    if section.input is not None:
        return Argument(name, "input", section.doc, rank=section.input)
    return Argument(name, "output", section.doc, rank=section.output or 0)


def _check_tensor(
    argument: Argument, section: ArgumentSection, integers: list[str], document: Document
) -> None:
    if (
        (section.element or section.shape or section.optional)
        and section.input is None
        and section.output is None
    ):
        raise InputError("element, shape and optional go with input or output", document.at())
    if section.element and section.element not in ELEMENT_BYTES:
        raise unknown("element type", section.element, ELEMENT_BYTES, document.at("element"))
    if section.shape and argument.rank not in (0, len(section.shape)):
        raise InputError(f"a tensor of rank {argument.rank} has that many extents", document.at("shape"))
    for extent in section.shape:
        if isinstance(extent, str) and extent not in integers:
            raise unknown("integer argument", extent, integers, document.at("shape"))
