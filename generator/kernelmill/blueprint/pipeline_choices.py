"""A kernel's choices. One that several pipelines declare is one axis, of which each has its own values."""

from collections.abc import Mapping
from dataclasses import replace

from kernelmill.blueprint import axes
from kernelmill.blueprint.file_format import ChoiceSection, KernelSection
from kernelmill.blueprint.model import PIPELINE, Axis
from kernelmill.blueprint.yaml_file import Document
from kernelmill.errors import InputError, unknown

Choices = dict[str, Axis]

# An instance's name and Config follow from these keys, so all pipelines have those of the first to say them.
_COMMON_KEYS = ("source", "a", "b", "label", "usually")


def read_choices(
    section: KernelSection, traits: Mapping[str, Axis], own_traits: Mapping[str, Axis], document: Document
) -> tuple[Choices, dict[str, Choices]]:
    """The kernel's axes, and for each pipeline those that it has, with the values that it has."""
    shared = {n: axes.read_choice(n, s, document / "choices" / n) for n, s in section.choices.items()}
    any_text = section.host_function is not None
    for name, axis in shared.items():
        axes.check_records(axis, own_traits, document / "choices" / name, any_text)
    whole, first, by_pipeline = dict(shared), dict(section.choices), {}
    for pipeline, declared in section.pipelines.items():
        own = by_pipeline[pipeline] = dict(shared)
        for name, written in declared.choices.items():
            entry = document / "pipelines" / pipeline / "choices" / name
            if name in whole:
                own[name] = _again(written, first[name], whole[name], shared.get(name), entry)
                whole[name] = _union(whole[name], own[name])
            else:
                first[name] = written
                whole[name] = own[name] = axes.read_choice(name, written, entry)
            axes.check_records(own[name], own_traits, entry, any_text, like=whole[name])
    if section.pipelines:
        if PIPELINE in whole:
            raise InputError(
                f"`pipelines` makes the choice '{PIPELINE}'; remove it", whole[PIPELINE].location
            )
        whole = {PIPELINE: _pipeline_axis(section, document / "pipelines")} | {
            name: replace(axis, optional=any(name not in o or o[name].optional for o in by_pipeline.values()))
            for name, axis in whole.items()
        }
    _check_names(whole, traits)
    return whole, by_pipeline


def _again(
    written: ChoiceSection, first: ChoiceSection, whole: Axis, shared: Axis | None, document: Document
) -> Axis:
    """A pipeline's form of a choice that the kernel, or an earlier pipeline, has declared."""
    for key in _COMMON_KEYS:
        if getattr(written, key) not in (None, getattr(first, key)):
            cause = f"{whole.name} is first declared at {whole.location}; give its `{key}` there alone"
            raise InputError(cause, document.at(key))
    inherited = {key: getattr(first, key) for key in _COMMON_KEYS}
    if isinstance(first.label, dict):  # it may name values that this pipeline lacks
        inherited["label"] = None
    if shared and written.values is None and first.values is not None:
        axis = replace(
            shared, on_request=axes.find_values(shared, written.on_request, document / "on_request")
        )
    else:
        axis = axes.read_choice(whole.name, written.model_copy(update=inherited), document)
    records = {value: axis.records.get(value) or whole.records.get(value, {}) for value in axis.values}
    for value in (value for value, record in records.items() if whole.records and not record):
        axes.find_value(whole, value, document.at())
    if any(record != whole.records.get(value, record) for value, record in records.items()):
        raise InputError(f"a value of {whole.name} has other fields at {whole.location}", document.at())
    if type(axis.values[0]) is not type(whole.values[0]) or (axis.records and not whole.records):
        raise InputError(f"{whole.name} has values of another kind at {whole.location}", document.at())
    conditions = {
        key: document.expression(key, getattr(written, key)) or (getattr(shared, key) if shared else None)
        for key in ("when", "guard", "where")
    }
    return replace(
        axis,
        kind=whole.kind,
        records=records if whole.records else {},
        optional=conditions["when"] is not None,
        when=conditions["when"],
        guard=conditions["guard"],
        where=conditions["where"],
    )


def _union(whole: Axis, own: Axis) -> Axis:
    return replace(
        whole,
        values=tuple(dict.fromkeys(whole.values + own.values)),
        labels=own.labels | whole.labels,
        records=whole.records | own.records,
        on_request=tuple(dict.fromkeys(whole.on_request + own.on_request)),
    )


def _pipeline_axis(section: KernelSection, document: Document) -> Axis:
    declared = section.pipelines.items()
    return Axis(
        PIPELINE,
        "choice",
        "word",
        tuple(section.pipelines),
        {name: name if pipeline.label is None else pipeline.label for name, pipeline in declared},
        document.at(),
        on_request=tuple(name for name, pipeline in declared if pipeline.on_request),
    )


def _check_names(choices: Choices, traits: Mapping[str, Axis]) -> None:
    for name, choice in choices.items():
        if name in traits:
            raise InputError(f"'{name}' is both a trait and a choice; rename one", choice.location)
        if choice.usually and choice.usually not in (others := [other for other in choices if other != name]):
            raise unknown("choice", choice.usually, others, choice.location)
