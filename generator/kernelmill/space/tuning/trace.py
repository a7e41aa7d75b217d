"""Reads the traces that a library writes: one JSON object a line, for each distinct call."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from kernelmill.blueprint.model import Argument, Blueprint
from kernelmill.errors import InputError, Location, did_you_mean, spell
from kernelmill.space.model import Call

VERSION = 1
MAX_LINE = 2**20
MAX_CALLS = 250_000


@dataclass(frozen=True)
class TracedCall:
    operator: str
    call: Call
    arguments: dict[str, Any]
    location: Location


def _traced_call(line: str, location: Location) -> TracedCall:
    try:
        entry = json.loads(line)
    except (ValueError, RecursionError):
        raise InputError("not a line of a trace; delete it if its writer was cut short", location) from None
    match entry:
        case {"version": int(version)} if version != VERSION:
            raise InputError(
                f"a trace of version {version}; this kernelmill reads version {VERSION}", location
            )
        case {"version": int(), "operator": str(operator), "traits": dict(traits), "facts": dict(facts)}:
            units = entry.get("compute_units")
            call = Call(traits, facts, units if isinstance(units, int) and 0 < units < 2**31 else 0)
            return TracedCall(operator, call, entry.get("arguments", {}), location)
    raise InputError("a line of a trace has a version, an operator, traits and facts", location)


def read_trace(path: Path) -> list[TracedCall]:
    """The distinct calls, in the order of their first lines."""
    calls: dict[str, TracedCall] = {}
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE), ""), 1):
                if (text := line.strip()) and text not in calls:
                    calls[text] = _traced_call(text, Location(str(path), number))
                if len(calls) > MAX_CALLS:
                    raise InputError(
                        f"has more than {MAX_CALLS:,} distinct calls; split it", Location(str(path))
                    )
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", Location(str(path))) from None
    return list(calls.values())


def check_traced(blueprint: Blueprint, traced: TracedCall) -> TracedCall:
    """The call with what the blueprint has gained since: arguments are zero, traits at their first value."""
    again = f"; trace again with a library built from {blueprint.path.name} as it is now"
    fitted = {name for axis in blueprint.keyed for name in axis.fits}
    for name in blueprint.facts:
        if not isinstance(traced.call.facts.get(name, None if name in fitted else 0), int):
            raise InputError(f"the call has no integer fact '{name}'{again}", traced.location)
    traits, keyed = dict(traced.call.traits), {axis.name for axis in blueprint.keyed}
    for axis in blueprint.keyed:
        if axis.fits:
            continue
        if axis.name not in traits and not traits.keys() <= keyed:  # renamed rather than added
            raise InputError(f"the call has no trait '{axis.name}'{again}", traced.location)
        if (value := traits.setdefault(axis.name, axis.values[0])) not in axis.values:
            hint = did_you_mean(value, axis.values)
            raise InputError(f"{axis.name} has no value '{spell(value)}'{hint}", traced.location)
    arguments = traced.arguments
    if isinstance(arguments, dict) and arguments:
        arguments = {argument.name: _zero(argument) for argument in blueprint.arguments} | arguments
    return replace(traced, call=replace(traced.call, traits=traits), arguments=arguments)


def _zero(argument: Argument) -> Any:
    if argument.kind in ("input", "output"):
        return None
    return argument.values[0] if argument.values else [0] * argument.count or 0
