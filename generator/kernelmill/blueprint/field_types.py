"""The kinds of value that several YAML formats share."""

import re
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator

from kernelmill.blueprint.model import LARGEST_FACT, FieldContent, Value
from kernelmill.errors import spell

T = TypeVar("T")


def matching(pattern: str, wanted: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"should be {wanted}")
        return text

    return AfterValidator(check)


def shorthand(expand: Callable[[Any], Any], accepted: Any) -> BeforeValidator:
    """Lets a file use a short form, which `expand` rewrites. `accepted` is what the JSON Schema says."""
    return BeforeValidator(expand, json_schema_input_type=accepted)


def listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _axis_value(value: Any) -> Value:
    if isinstance(value, int) and abs(value) <= LARGEST_FACT:
        return value
    if isinstance(value, str) and re.fullmatch(r"[A-Za-z0-9_]{1,200}", value):
        return value
    raise ValueError("should be an integer, true, false or one word of letters, digits and underscores")


def _field_value(value: Any) -> FieldContent:
    items = value if isinstance(value, list) else [value]
    if not all(
        isinstance(item, str) or (isinstance(item, int) and abs(item) <= LARGEST_FACT) for item in items
    ):
        raise ValueError("should be an integer, true, false, text, or a list of those")
    return tuple(value) if isinstance(value, list) else value


def _condition(value: Any) -> Any:
    return spell(value) if isinstance(value, int) else value


Name = Annotated[str, matching(r"[A-Za-z][A-Za-z0-9_]{0,63}", "a name of letters, digits and underscores")]
AxisValue = Annotated[Value, PlainValidator(_axis_value, json_schema_input_type=bool | int | str)]
FieldValue = Annotated[
    FieldContent,
    PlainValidator(_field_value, json_schema_input_type=bool | int | str | list[bool | int | str]),
]
ExpressionText = Annotated[str, shorthand(_condition, str | bool | int)]
NumberText = Annotated[str, shorthand(lambda x: str(x) if isinstance(x, int | float) else x, str | float)]
Positive = Annotated[int, Field(ge=1, le=LARGEST_FACT)]
Count = Annotated[int, Field(ge=0, le=LARGEST_FACT)]
Counts = Annotated[list[Count], Field(min_length=1), shorthand(listed, list[Count] | Count)]
Names = Annotated[list[Name], shorthand(listed, list[str] | str)]
Texts = Annotated[list[str], shorthand(listed, list[str] | str)]
AxisValues = Annotated[
    list[AxisValue], Field(min_length=1), shorthand(listed, list[bool | int | str] | bool | int | str)
]
