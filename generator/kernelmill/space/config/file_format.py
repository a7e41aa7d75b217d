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
from kernelmill.blueprint.file_format import Flags
from kernelmill.blueprint.targets import OwnTargetSection
from kernelmill.blueprint.yaml_file import Section
from kernelmill.blueprint.yaml_tree import Decimal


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


class FlagsSection(Section):
    """Further options: for instances by kind of target, for host code, and for the library's link."""

    amd: Flags = Field([])
    nvidia: Flags = Field([])
    emulator: Flags = Field([])
    host: Flags = Field([])
    link: Flags = Field([])


def _flags(value: Any) -> Any:
    return value if isinstance(value, dict) else dict.fromkeys(("amd", "nvidia", "emulator"), listed(value))


def _version(value: Any) -> Any:
    return value.text if isinstance(value, Decimal) else str(value) if isinstance(value, int) else value


def _target(value: Any, as_section: ValidatorFunctionWrapHandler) -> Any:
    return value if isinstance(value, str) else as_section(value)


Version = Annotated[
    str,
    matching(r"[0-9]{1,9}(\.[0-9]{1,9}){0,2}", "one to three numbers, as in 2.3.1"),
    shorthand(_version, str | float),
]
# Validation yields a name as it is; the annotation is the mapping's, to keep errors precise.
TargetEntry = Annotated[
    OwnTargetSection, WrapValidator(_target, json_schema_input_type=str | OwnTargetSection)
]


class LibraryFile(Section):
    """Which operators, subsets, targets and tuning tables make one library."""

    version: Literal[1]
    extends: str | None = Field(None, description="A shipped config's name, or a path.")
    name: LibraryName = Field("kernelmill", description="Names lib<name>.so and <name>.h.")
    prefix: Name = Field("km", description="Starts every C symbol.")
    targets: Annotated[list[TargetEntry], shorthand(listed, list[str | OwnTargetSection] | str)] = Field(
        [], description="By default, the GPU that is present."
    )
    library_version: Version | None = Field(None, description="Gives the library a versioned soname.")
    flags: Annotated[FlagsSection, shorthand(_flags, FlagsSection | list[str])] = Field(
        default_factory=FlagsSection
    )
    code_objects: Literal["embedded", "packed"] = "embedded"
    operators: Annotated[Operators, shorthand(_operators, Operators | list[str])] = Field({})
    request: bool = Field(False, description="Whether values that blueprints mark on_request are built.")
    only: ExpressionText | None = Field(None, description="Narrows every operator, as --only does.")
    resources: dict[Resource, ResourceSection] = Field({}, description="Limits on what code objects use.")
    tuning: Texts = Field([], description="Tuning tables, relative to this file.")
    traces: Texts = Field([], description="Build only what the calls in these traces use.")
    traced_sizes: Literal["any", "exact", "all"] = Field(
        "any", description="Whether other sizes are served too."
    )
    max_instances: Positive = Field(200_000, description="For one target; a larger space is refused.")
