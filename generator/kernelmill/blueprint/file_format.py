"""The keys of a blueprint. Files are checked against these models, which also give the schema."""

from typing import Annotated, Any, Literal

from pydantic import Field, PlainValidator, ValidatorFunctionWrapHandler, WrapValidator

from kernelmill.blueprint.field_types import (
    AxisValue,
    AxisValues,
    ExpressionText,
    FieldValue,
    Name,
    Names,
    NumberText,
    Positive,
    Texts,
    matching,
    shorthand,
)
from kernelmill.blueprint.model import LARGEST_FACT, Value
from kernelmill.blueprint.yaml_file import Section

Integer = Annotated[int, Field(ge=-LARGEST_FACT, le=LARGEST_FACT)]
Rank = Annotated[int, Field(ge=0, le=64)]
_Plain = bool | int | str


def _label(label: Any) -> Any:
    if isinstance(label, str) or (
        isinstance(label, dict) and all(isinstance(v, str) for v in label.values())
    ):
        return label
    raise ValueError('should be quoted text such as "d{}", or a mapping from values to text')


def _without_fields(values: Any) -> Any:
    if not isinstance(values, list | dict):
        raise ValueError("should be a list, or a mapping from names to records")
    if isinstance(values, list) and any(isinstance(value, list | dict) for value in values):
        raise ValueError("should list plain values")
    return dict.fromkeys(values) if isinstance(values, list) else values


def _only_values(axis: Any) -> Any:
    return {"values": axis} if isinstance(axis, list) else axis


def _taken(values: Any, as_list: ValidatorFunctionWrapHandler) -> Any:
    return values if values == "all" else as_list(values)


# Validation yields "all" as it is; the annotation is the list's, to keep errors precise.
Taken = Annotated[AxisValues, WrapValidator(_taken)]
Header = Annotated[str, matching(r"([\w ./+-]|\{[A-Za-z]\w*\})+", "a path to include, which may hold {axis}")]
TypeName = Annotated[
    str, matching(r"(::)?[A-Za-z_]\w*(::[A-Za-z_]\w*)*", "the name of a C++ class template or class")
]
Label = Annotated[str | dict[Value, str], PlainValidator(_label, json_schema_input_type=str | dict[str, str])]
Values = Annotated[
    dict[AxisValue, dict[Name, FieldValue] | None],
    Field(min_length=1, max_length=10_000),
    shorthand(_without_fields, list[_Plain] | dict[str, dict[str, _Plain | list[_Plain]]]),
]


class ArgumentSection(Section):
    """One member of the C argument struct: give one of type, enum, trait, struct, input and output."""

    type: Literal["int32", "int64", "uint64", "float", "bool"] | None = None
    count: Positive | None = Field(None, description="With type: the length of an array.")
    enum: Annotated[list[AxisValue], Field(min_length=1)] | None = None
    trait: Name | None = Field(None, description="The caller gives this keyed trait's value.")
    input: Rank | None = Field(None, description="A tensor that is read, with this many strides.")
    output: Rank | None = Field(None, description="A tensor that is written, with this many strides.")
    struct: Name | None = Field(None, description="A pointer to a host struct that another header defines.")
    element: Name | None = Field(None, description="A tensor's element type, which Python checks.")
    shape: list[AxisValue] = Field([], description="Its extents, as numbers or integer arguments' names.")
    optional: bool = Field(False, description="Whether a tensor that `extends` adds may be null.")
    since: Positive = Field(1, description="The version of the C struct that added it.")
    doc: str = ""


class FactSection(Section):
    """An integer that host code computes for a call, for guards to test."""

    min: Integer = 0
    max: Integer = LARGEST_FACT
    values: list[Integer] = Field([])
    size: bool = Field(False, description="Whether it measures a shape, for tuning and traces.")
    tuned: bool = Field(True, description="False leaves a size out of tuning tables.")
    doc: str = ""


class AxisSection(Section):
    label: Label | None = Field(None, description="This axis's part of an instance's name.")
    on_request: AxisValues = Field([], description="Values that only a config which asks for them builds.")
    only: AxisValues = Field([], description="Narrows an axis of the blueprint that this one extends.")


class TraitSection(AxisSection):
    """An axis that decides which calls an instance computes correctly."""

    values: Values
    serves: dict[AxisValue, AxisValues] = Field({}, description="Other demanded values that a value serves.")
    guard: ExpressionText | None = Field(None, description="What a call needs; the call demands no value.")
    fits: Names = Field([], description="A call demands the smallest value that is at least these facts.")


class ChoiceSection(AxisSection):
    """An axis that changes speed only. Give values, or draw them from the warp GEMM catalogue."""

    values: Values | None = None
    source: Literal["warp_gemms"] | None = Field(None, alias="from")
    a: ExpressionText | None = Field(None, description="The element type of a warp GEMM's A.")
    b: ExpressionText | None = Field(None, description="The element type of a warp GEMM's B.")
    where: ExpressionText | None = Field(None, description="Which warp GEMMs to draw.")
    guard: ExpressionText | None = Field(None, description="What a call needs.")
    when: ExpressionText | None = Field(None, description="Elsewhere the axis is absent.")
    usually: Name | None = Field(None, description="The choice whose value a default gives this one.")


class RuleSection(Section):
    require: ExpressionText
    because: str = Field(description="A reason that a person can act on.")


class DefaultSection(Section):
    use: dict[Name, AxisValues] = Field(description="A list stands for one default with each of its values.")
    when: ExpressionText | None = None
    prefer: ExpressionText | None = Field(None, description="The calls for which it takes this place.")
    challenger: bool = Field(
        False, description="With a cost: it also competes with a later pipeline's defaults."
    )


Flags = list[Annotated[str, matching(r"[^\x00-\x1f]+", "one option of the compiler")]]


class InstanceFlagsSection(Section):
    when: ExpressionText
    flags: Flags


class HostFunctionSection(Section):
    """Instances that launch themselves, compiled whole by hipcc or nvcc."""

    template: str = Field(description="A Jinja template of an instance, relative to this file.")
    include_dirs: Texts = Field([], description="Relative to this file, or python:PACKAGE/FOLDER.")
    flags: Flags = Field([])
    instance_flags: list[InstanceFlagsSection] = Field([], description="Flags for some instances only.")
    link_flags: Flags = Field([])


Choices = dict[Name, Annotated[ChoiceSection, shorthand(_only_values, ChoiceSection | list[_Plain])]]


class CostSection(Section):
    """An instance's microseconds for a call. A pipeline's entries replace the kernel's of the same name."""

    let: dict[Name, NumberText] = Field({}, description="Derived values, in any order.")
    parts: dict[Name, NumberText] = Field({}, description="They add up. Tuning fits a factor to each.")


class CodeSection(Section):
    """What a kernel says for all its pipelines, or a pipeline for itself."""

    header: Header = ""
    type: TypeName = Field("", description="The class template that takes an instance's Config.")
    choices: Choices = Field({})
    let: dict[Name, ExpressionText] = Field({}, description="Derived values, in order.")
    rules: dict[Name, RuleSection] = Field({})
    guards: dict[Name, ExpressionText] = Field({}, description="What a call needs of every instance.")
    defaults: list[DefaultSection] = Field([], description="In order of preference; none makes all default.")
    cost: CostSection = Field(CostSection(), description="Dispatch takes the cheapest default that serves.")


class PipelineSection(CodeSection):
    """One way to compute a kernel. What it does not declare, it does not get."""

    label: Annotated[str, matching(r"[A-Za-z0-9_]*", "letters, digits and underscores")] | None = None
    needs: Names = Field([], description="Features of the target.")
    takes: dict[Name, Taken] = Field({}, description="all, or values; other traits have their first value.")
    on_request: bool = Field(False, description="Whether only a config which asks for it builds it.")


class KernelSection(CodeSection):
    """Give header and type, or host_function."""

    host_function: HostFunctionSection | None = None
    traits: Names = Field([])
    pipelines: dict[Name, PipelineSection] = Field({}, description="In order of preference.")


class RouteSection(Section):
    kernels: Annotated[Names, Field(min_length=1)]
    when: ExpressionText | None = None


class HookSection(Section):
    """A C++ type in every instance's Config. A blueprint that extends this one may give another."""

    header: Annotated[str, matching(r"[\w ./+-]+", "a path to include")] = ""
    type: TypeName
    doc: str = ""


class FilesSection(Section):
    version: Literal[1]
    folder: str | None = Field(None, description="Holds the code: beside this file, or a shipped one.")
    host: Texts = Field([], description="Host launch code, in the folder.")
    python: str | None = Field(None, description="The binding and reference, in the folder.")
    include_dirs: Texts = Field([])


class LayerSection(FilesSection):
    """What is read from each file of a blueprint on its own, even where a later file replaces it."""

    operator: Name | None = None
    hooks: dict[Name, dict[str, str | None] | None] = Field({})
    arguments: dict[Name, Any] = Field({})
    kernels: dict[Name, Any] = Field({})


class BlueprintFile(FilesSection):
    """An operator: its arguments, kernels, axes and rules."""

    operator: Name
    extends: str | None = Field(None, description="A shipped operator's name, or a path.")
    summary: str = ""
    arguments: dict[Name, ArgumentSection] = Field({})
    hooks: dict[Name, HookSection] = Field({})
    facts: dict[Name, FactSection] = Field({})
    traits: dict[Name, Annotated[TraitSection, shorthand(_only_values, TraitSection | list[_Plain])]] = Field(
        {}
    )
    calls: dict[Name, RuleSection] = Field({}, description="Rules on keyed traits: which calls exist.")
    rules: dict[Name, RuleSection] = Field({}, description="For each kernel with the traits that they name.")
    routes: dict[Name, RouteSection] = Field({}, description="Tried in order; by default, every kernel.")
    kernels: Annotated[dict[Name, KernelSection], Field(min_length=1)]
