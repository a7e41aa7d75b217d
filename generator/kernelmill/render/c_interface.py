"""An operator's C argument struct and constants, from its blueprint."""

import re
from typing import NamedTuple

from kernelmill.blueprint.model import Argument, Blueprint
from kernelmill.errors import spell
from kernelmill.paths import RUNTIME
from kernelmill.render.text import render
from kernelmill.space.model import Space

SCALAR_TYPES = {
    "int32": "int32_t",
    "int64": "int64_t",
    "uint64": "uint64_t",
    "float": "float",
    "bool": "int32_t",
}
POINTER_TYPES = {"input": "const void*", "output": "void*"}


class Member(NamedTuple):
    name: str
    c_type: str
    length: int  # of an array; 0 for a single value
    doc: str


def c_members(blueprint: Blueprint) -> list[Member]:
    """The members that follow `struct_size`."""
    members = []
    for argument in blueprint.arguments:
        if argument.kind in POINTER_TYPES:
            members.append(Member(argument.name, POINTER_TYPES[argument.kind], 0, argument.doc))
            if argument.rank:
                members.append(Member(f"{argument.name}_strides", "int64_t", argument.rank, "In elements."))
        else:
            c_type = SCALAR_TYPES[argument.type] if argument.kind == "scalar" else "int32_t"
            members.append(Member(argument.name, c_type, argument.count, argument.doc))
    return members


def c_constants(blueprint: Blueprint, argument: Argument) -> list[str]:
    """The names of an enum or trait argument's values, which count from 0."""
    words = (spell(value).replace("-", "minus_") for value in argument.values)
    return [f"KM_{blueprint.operator}_{argument.name}_{word}".upper() for word in words]


def declarations(blueprint: Blueprint) -> str:
    """With the prefix `km`, which is what host code sees whatever the library exports."""
    return render(
        "operator_api.h",
        name=blueprint.operator,
        summary=blueprint.summary,
        enums=[c_constants(blueprint, argument) for argument in blueprint.arguments if argument.values],
        members=c_members(blueprint),
    )


def public_header(space: Space) -> str:
    config = space.config
    text = render(
        "public.h",
        name=config.name,
        common=(RUNTIME / "api.h").read_text(encoding="utf-8"),
        operators=[declarations(blueprint) for blueprint in space.blueprints.values()],
    )
    prefixes = {"km_": f"{config.prefix}_", "KM_": f"{config.prefix.upper()}_"}
    return re.sub(r"\b(km|KM)_", lambda found: prefixes[found[0]], text)
