"""The keys of a library config. Files are checked against these models, which also give the schema."""

from typing import Annotated, Any, Literal

from pydantic import Field, ValidatorFunctionWrapHandler, WrapValidator

from kernelmill.blueprint.field_types import (
    AxisValue,
    AxisValues,
    Count,
    ExpressionText,
    Name,
    Names,
    Positive,
    Texts,
    listed,
    matching,
    shorthand,
)
from kernelmill.blueprint.yaml_file import Section


def _choices(value: Any, by_name: ValidatorFunctionWrapHandler) -> Any:
    if isinstance(value, dict):
        return by_name(value)
    if value not in ("default", "all"):
        raise ValueError("should be default, all or a mapping from choices to values")
    return value


def _request(value: Any, as_names: ValidatorFunctionWrapHandler) -> Any:
    return value if isinstance(value, bool) else as_names(value)


def _switch(value: Any) -> Any:
    """`true` stands for a section with nothing in it, and `false` for none."""
    return {} if value is True or value is None else None if value is False else value


def _operators(value: Any) -> Any:
    is_names = isinstance(value, list) and all(isinstance(name, str) for name in value)
    return dict.fromkeys(value) if is_names else value


def _domains(value: Any) -> Any:
    return [{}] if value is True else [] if value is False else listed(value)


ByAxis = dict[Name, AxisValues]
# Validation yields "default" and "all" as they are; the annotation is the mapping's, to keep errors precise.
Choices = Annotated[
    ByAxis, WrapValidator(_choices, json_schema_input_type=Literal["default", "all"] | ByAxis)
]
Request = Annotated[Names | None, WrapValidator(_request, json_schema_input_type=bool | str | list[str])]


class SubsetSection(Section):
    kernels: Names | None = Field(None, description="Only these kernels.")
    traits: ByAxis = Field({}, description="The values to build, for each trait that is narrowed.")
    where: ExpressionText | None = Field(None, description="A condition on axes.")
    choices: Choices | None = Field(None, description="default, all, or values by choice.")
    request: Request = Field(None, description="Axes whose values on request are built too; true for all.")


class DomainSection(Section):
    """A set of calls."""

    traits: ByAxis = Field({}, description="Demanded values of keyed traits.")
    where: ExpressionText | None = Field(None, description="A condition on keyed traits and facts.")


class SmallestSection(Section):
    keep: Names = Field([], description="Axes on which each call keeps the value that it would have had.")


class OperatorSection(SubsetSection):
    blueprint: str | None = Field(None, description="A user's blueprint, relative to this file.")
    roles: dict[AxisValue, dict[Name, Name]] = Field({}, description="Element types by dtype and role.")
    subsets: list[SubsetSection] | None = Field(None, description="Their union is built.")
    instances: Texts | None = Field(None, description="Instances to build, by name.")
    must_serve: (
        Annotated[list[DomainSection], shorthand(_domains, bool | DomainSection | list[DomainSection])] | None
    ) = Field(None, description="Calls that must be served; true for all.")
    smallest: Annotated[SmallestSection | None, shorthand(_switch, bool | SmallestSection)] = Field(
        None, description="Build the fewest instances that serve the same calls, or those of must_serve."
    )


class ResourceSection(Section):
    min: Count | None = None
    max: Count | None = None
    action: Literal["warn", "fail", "drop"] = "fail"


Resource = Literal["registers", "spill_bytes", "lds_bytes", "code_bytes", "occupancy"]
Operators = dict[Name, Annotated[OperatorSection | None, shorthand(_switch, bool | OperatorSection | None)]]
LibraryName = Annotated[str, matching(r"[A-Za-z][A-Za-z0-9_-]{0,63}", "letters, digits, _ and -")]


class LibraryFile(Section):
    """Which operators, subsets, targets and tuning tables make one library."""

    version: Literal[1]
    extends: str | None = Field(None, description="A shipped config's name, or a path.")
    name: LibraryName = Field("kernelmill", description="Names lib<name>.so and <name>.h.")
    prefix: Name = Field("km", description="Starts every C symbol.")
    targets: Texts = Field([], description="By default, the GPU that is present.")
    code_objects: Literal["embedded", "packed"] = "embedded"
    operators: Annotated[Operators, shorthand(_operators, Operators | list[str])] = Field({})
    request: bool = Field(False, description="Whether values that blueprints mark on_request are built.")
    only: ExpressionText | None = Field(None, description="Narrows every operator, as --only does.")
    resources: dict[Resource, ResourceSection] = Field({}, description="Limits on what code objects use.")
    tuning: Texts = Field([], description="Tuning tables, relative to this file.")
    traces: Texts = Field([], description="Build only what the calls in these traces use.")
    traced_sizes: Literal["any", "exact"] = Field("any", description="Whether other sizes are served too.")
    max_instances: Positive = Field(200_000, description="For one target; a larger space is refused.")
