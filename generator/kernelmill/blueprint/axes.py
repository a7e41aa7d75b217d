"""Turns a blueprint's traits and choices into checked axes."""

import keyword
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Literal

from kernelmill.blueprint.catalogue import load_warp_gemms
from kernelmill.blueprint.file_format import AxisSection, ChoiceSection, TraitSection
from kernelmill.blueprint.model import ELEMENT_BYTES, Axis, Fact, Record, Value
from kernelmill.blueprint.yaml_file import Document
from kernelmill.errors import InputError, Location, did_you_mean, spell, unknown

# Expressions and manifest.csv give these another meaning.
RESERVED = ("operator", "kernel", "target", "name", "true", "false")
_KINDS: dict[type, Literal["bool", "int", "word"]] = {bool: "bool", int: "int", str: "word"}


def check_name(name: str, location: Location) -> None:
    if name in RESERVED or keyword.iskeyword(name):
        raise InputError(f"'{name}' is a reserved word; choose another name", location)


def check_distinct(items: Iterable[object], document: Document) -> None:
    seen = set()
    for index, item in enumerate(items):
        if item in seen:
            raise InputError(f"'{spell(item)}' is listed twice", document.at(index))
        seen.add(item)


def find_value(axis: Axis, value: object, location: Location) -> Value:
    """The axis's value that a user means, whatever the letter case or quoting."""
    for fold in (str, str.lower):
        for known in axis.values:
            if fold(spell(known)) == fold(spell(value)):
                return known
    raise InputError(f"{axis.name} has no value '{spell(value)}'{did_you_mean(value, axis.values)}", location)


def find_values(axis: Axis, values: Iterable[object], document: Document) -> tuple[Value, ...]:
    return tuple(dict.fromkeys(find_value(axis, value, document.at(i)) for i, value in enumerate(values)))


def check_record(
    record: Record, like: Record, traits: Mapping[str, Axis], document: Document, any_text: bool = False
) -> None:
    """A record has the fields of its axis's first. Only a host function can use any text or list."""
    types = [*ELEMENT_BYTES, *(t.name for t in traits.values() if set(t.values) <= ELEMENT_BYTES.keys())]
    for name, value in record.items():
        if name not in like:
            raise unknown("field", name, like, document.at(name))
        if type(value) is not type(like[name]):
            raise InputError(f"{name} should be of the same kind as '{spell(like[name])}'", document.at(name))
        if isinstance(value, tuple) and not any_text:
            raise InputError("only a host function's records can hold lists", document.at(name))
        if isinstance(value, str) and value not in types and not any_text:
            raise unknown("element type", value, types, document.at(name))
    if missing := [name for name in like if name not in record]:
        raise InputError(f"field '{missing[0]}' is missing; every record has the same fields", document.at())


def check_records(
    axis: Axis, traits: Mapping[str, Axis], document: Document, any_text: bool, like: Axis | None = None
) -> None:
    for value, record in axis.records.items() if axis.kind == "record" else ():
        check_record(
            record, next(iter((like or axis).records.values())), traits, document / "values" / value, any_text
        )


def _plain_axis(
    name: str, role: Literal["trait", "choice"], values: Mapping[Value, Record | None], document: Document
) -> Axis:
    check_name(name, document.at())
    written = document / "values"
    for index, value in enumerate(written.data):
        if type(value) is not type(first := next(iter(values))):
            cause = f"the values of {name} mix kinds: {spell(first)} and {spell(value)}"
            raise InputError(cause, written.at(index))
    check_distinct(written.data, written)
    if isinstance(written.data, list):
        return Axis(name, role, _KINDS[type(next(iter(values)))], tuple(values), {}, document.at())
    records = {value: record or {} for value, record in values.items()}
    return Axis(name, role, "record", tuple(values), {}, document.at(), records)


def _labelled(axis: Axis, label: str | Mapping[Value, str] | None, document: Document) -> Axis:
    labels = {
        v: axis.warp_gemms[v].label if axis.warp_gemms else spell(v).replace("-", "m") for v in axis.values
    }
    if isinstance(label, str) and (axis.kind != "bool" or "{}" in label):
        labels = {value: label.replace("{}", text) for value, text in labels.items()}
    elif axis.kind == "bool":
        labels = {
            value: (label if isinstance(label, str) else axis.name) if value else "" for value in labels
        }
    if isinstance(label, Mapping):
        labels |= {
            find_value(axis, value, document.at("label", value)): text for value, text in label.items()
        }
    for text in labels.values():
        if not re.fullmatch(r"[A-Za-z0-9_]*", text):
            raise InputError(
                f"label '{text}' should be letters, digits and underscores", document.at("label")
            )
    return replace(axis, labels=labels)


def _with_common_keys(axis: Axis, section: AxisSection, document: Document) -> Axis:
    return replace(
        _labelled(axis, section.label, document),
        on_request=find_values(axis, section.on_request, document / "on_request"),
        only=find_values(axis, section.only, document / "only"),
    )


def _serves(axis: Axis, section: TraitSection, document: Document) -> dict[Value, dict[Value, int]]:
    if section.fits:
        return {v: {d: i - j for j, d in enumerate(axis.values[: i + 1])} for i, v in enumerate(axis.values)}
    others: dict[Value, list[Value]] = {value: [] for value in axis.values}
    for written, demanded in section.serves.items():
        location = document.at("serves", written)
        value = find_value(axis, written, location)
        others[value] = [other for d in demanded if (other := find_value(axis, d, location)) != value]
    # A value is one step further for each value that lies between it and the demanded one.
    return {
        value: {value: 0} | {d: 1 + sum(d in others[between] for between in served) for d in served}
        for value, served in others.items()
    }


def read_trait(name: str, section: TraitSection, facts: Mapping[str, Fact], document: Document) -> Axis:
    axis = _with_common_keys(_plain_axis(name, "trait", section.values, document), section, document)
    if axis.values[0] in axis.on_request:
        cause = "a trait's first value stands wherever the trait is left out, so it cannot be on request"
        raise InputError(cause, document.at("on_request"))
    if sum(map(bool, (section.serves, section.guard, section.fits))) > 1:
        raise InputError("a trait takes only one of serves, guard and fits", document.at())
    for index, fact in enumerate(section.fits):
        if fact not in facts:
            raise unknown("fact", fact, facts, document.at("fits", index))
    if section.fits and (axis.kind != "int" or list(axis.values) != sorted(axis.values)):
        raise InputError("with fits, the values must be integers in rising order", document.at("values"))
    if section.guard is not None:
        return replace(axis, guard=document.expression("guard", section.guard))
    return replace(axis, serves=_serves(axis, section, document), fits=tuple(section.fits))


def _warp_gemm_axis(name: str, section: ChoiceSection, document: Document) -> Axis:
    check_name(name, document.at())
    if section.a is None or section.b is None:
        raise InputError("a choice from warp_gemms needs a and b, its operands' element types", document.at())
    entries = load_warp_gemms()
    records: dict[Value, Record] = {
        key: {field: value for field, value in vars(entry).items() if field != "operands"}
        for key, entry in entries.items()
    }
    return replace(
        Axis(name, "choice", "warp_gemm", tuple(entries), {}, document.at(), records),
        warp_gemms=dict(entries.items()),
        a=document.expression("a", section.a),
        b=document.expression("b", section.b),
        where=document.expression("where", section.where),
    )


def read_choice(name: str, section: ChoiceSection, document: Document) -> Axis:
    if (section.values is None) == (section.source is None):
        raise InputError("a choice takes either values or 'from: warp_gemms'", document.at())
    if section.values is None:
        axis = _warp_gemm_axis(name, section, document)
    elif section.a or section.b or section.where:
        raise InputError("a, b and where go with 'from: warp_gemms'; use a rule here", document.at())
    else:
        axis = _plain_axis(name, "choice", section.values, document)
    return replace(
        _with_common_keys(axis, section, document),
        optional=section.when is not None,
        guard=document.expression("guard", section.guard),
        when=document.expression("when", section.when),
        usually=section.usually,
    )
