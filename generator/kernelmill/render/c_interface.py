"""An operator's C argument struct and constants, from its blueprint."""

import re
from itertools import takewhile
from typing import NamedTuple

from kernelmill.blueprint.model import Argument, Blueprint
from kernelmill.errors import spell
from kernelmill.paths import RUNTIME
from kernelmill.render.struct_versions import version_starts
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


def _ends_unaligned(members: list[Member]) -> bool:
    """Whether an odd number of 4-byte values follows the last 8-byte one."""
    narrow = takewhile(lambda member: member.c_type in ("int32_t", "float"), reversed(members))
    return sum(member.length or 1 for member in narrow) % 2 == 1


def c_members(blueprint: Blueprint) -> list[Member]:
    """The members that follow `struct_size`."""
    members: list[Member] = []
    starts = version_starts(blueprint)
    for argument in blueprint.arguments:
        # The earlier struct's trailing padding may hold anything, so no argument may lie there.
        if argument in starts and _ends_unaligned(members):
            members.append(Member(f"reserved_{argument.since}", "int32_t", 0, "Never read."))
        if argument.kind in POINTER_TYPES:
            pointer = f"const struct {argument.struct}*" if argument.struct else POINTER_TYPES[argument.kind]
            members.append(Member(argument.name, pointer, 0, argument.doc))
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
