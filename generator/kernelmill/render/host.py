"""The host code of a library. None of it depends on which instances or targets the library holds."""

import json
import math
from collections.abc import Sequence
from pathlib import Path

from kernelmill.blueprint.model import ELEMENT_BYTES, LARGEST_FACT, Axis, Blueprint, Fact
from kernelmill.errors import InputError, Location
from kernelmill.paths import INCLUDE, RUNTIME
from kernelmill.render.added_arguments import added_struct
from kernelmill.render.axis_members import enums, integer_fields
from kernelmill.render.c_interface import c_constants, declarations
from kernelmill.render.files import write_files
from kernelmill.render.struct_versions import version_starts
from kernelmill.render.text import render
from kernelmill.space.model import Space
from kernelmill.space.serving.costs import formulas

HOST_FLAGS = ("-std=c++17", "-O2", "-fPIC", "-fvisibility=hidden", "-fno-exceptions", "-fno-rtti")
VERSION_SCRIPT = "exports.map"

# The runtime's kMaxEach and KM_MAX_LAUNCHED_KERNELS.
MAX_EACH = 32
MAX_LAUNCHED_KERNELS = 8


def write_host_sources(space: Space, folder: Path) -> dict[Path, tuple[Path, ...]]:
    """Every host source, with its include folders. No operator sees the headers of another."""
    blueprints = space.blueprints.values()
    files = {"symbol_prefix.h": render("symbol_prefix.h", prefix=space.config.prefix)}
    for blueprint in blueprints:
        _check_limits(blueprint)
        files[f"{blueprint.operator}_host.h"] = _host_header(blueprint)
        files[f"{blueprint.operator}_entry.cpp"] = _entry(blueprint)
    write_files(files, folder)
    shared = (folder, RUNTIME, INCLUDE)
    common = [*(folder / name for name in files if name.endswith(".cpp")), *sorted(RUNTIME.glob("*.cpp"))]
    own = {path: dirs for blueprint in blueprints for path, dirs in _own_sources(blueprint, folder).items()}
    return own | dict.fromkeys(common, shared)


def _own_sources(blueprint: Blueprint, folder: Path) -> dict[Path, tuple[Path, ...]]:
    """Inherited host code includes its first operator's header, so a header of that name stands in for it."""
    include_dirs = (folder, RUNTIME, INCLUDE, *blueprint.include_dirs)
    operator, host_operator = blueprint.operator, blueprint.host_operator
    if host_operator == operator:
        return dict.fromkeys(blueprint.host, include_dirs)
    wrappers = {f"{operator}_{number}_{path.name}": path for number, path in enumerate(blueprint.host)}
    included = {f"{host_operator}_host.h": f"{operator}_host.h"} | {n: p.name for n, p in wrappers.items()}
    names = {"operator": operator, "host_operator": host_operator}
    own = folder / operator
    write_files({name: render("include.h", header=header, **names) for name, header in included.items()}, own)
    return {own / name: (own, path.parent, *include_dirs) for name, path in wrappers.items()}


def _check_limits(blueprint: Blueprint) -> None:
    for what, count, limit in (
        ("traits without a guard", len(blueprint.keyed), MAX_EACH),
        ("facts", len(blueprint.facts), MAX_EACH),
        ("kernels", len(blueprint.kernels), MAX_EACH),
        ("routes", len(blueprint.routes), MAX_EACH),
        ("kernels in one route", max(len(route.kernels) for route in blueprint.routes), MAX_LAUNCHED_KERNELS),
    ):
        if count > limit:
            cause = f"{blueprint.operator} has {count} {what}, and the limit is {limit}; split the operator"
            raise InputError(cause, Location(str(blueprint.path)))


def _host_header(blueprint: Blueprint) -> str:
    element_traits = [
        a for a in blueprint.keyed if a.kind == "word" and set(a.values) <= ELEMENT_BYTES.keys()
    ]
    dtype = next((a for a in blueprint.keyed if a.name == "dtype" and a.kind == "record"), None)
    sized = ELEMENT_BYTES.keys() | {axis.name for axis in element_traits}
    records = list(dtype.records.values()) if dtype else [{}]
    return render(
        "operator_host.h",
        blueprint=blueprint,
        declarations=declarations(blueprint),
        constants=[name for a in blueprint.arguments if a.values for name in c_constants(blueprint, a)],
        added=added_struct("AddedArguments", blueprint.added_arguments),
        enums=enums(blueprint),
        integer_fields=integer_fields,
        element_bytes=ELEMENT_BYTES,
        element_traits=element_traits,
        dtype=dtype,
        roles=[role for role in records[0] if all(record.get(role) in sized for record in records)],
    )


def _entry(blueprint: Blueprint) -> str:
    return render(
        "operator_entry.cpp",
        blueprint=blueprint,
        json=json.dumps,
        formulas=formulas(blueprint),
        element_bytes=ELEMENT_BYTES,
        version_starts=version_starts(blueprint),
        domain=_domain,
        largest_fact=LARGEST_FACT,
        strides=lambda axes: _strides(blueprint, axes),
        call_rules="".join(f"; {rule.because}" for rule in blueprint.calls),
    )


def _strides(blueprint: Blueprint, axes: Sequence[Axis]) -> list[tuple[int, int]]:
    """(place among the operator's keyed traits, stride) for each digit of the key over `axes`."""
    names = [axis.name for axis in blueprint.keyed]
    return [
        (names.index(axis.name), math.prod(len(later.values) for later in axes[position + 1 :]))
        for position, axis in enumerate(axes)
    ]


def _domain(fact: Fact) -> str:
    if fact.values:
        return f"one of {', '.join(map(str, fact.values))}"
    return f"at least {fact.min}" if fact.max == LARGEST_FACT else f"from {fact.min} to {fact.max}"
