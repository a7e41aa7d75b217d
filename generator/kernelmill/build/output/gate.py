"""The resource gate: holds every code object to the limits of the library config."""

from collections import defaultdict
from typing import NamedTuple

from kernelmill.build.output.manifest import Artifacts, resource_cells
from kernelmill.errors import KernelmillError
from kernelmill.space.config.model import ResourceLimit
from kernelmill.space.model import Space
from kernelmill.space.serving.coverage import drop_where_served

SHOWN_BREACHES = 10


class Breach(NamedTuple):
    name: str
    target: str
    value: int


def apply_limits(space: Space, artifacts: Artifacts) -> tuple[Space, list[str]]:
    """The library without what the limits drop, and warnings. Raises for a limit whose action is `fail`."""
    space, warnings = _drop(space, artifacts)
    errors: list[str] = []
    for limit in space.config.resources:
        if breaches := _breaches(limit, space, artifacts):
            outcome = ", and stay because nothing else serves their calls" if limit.action == "drop" else ""
            (errors if limit.action == "fail" else warnings).append(_describe(limit, breaches, outcome))
    if errors:
        raise KernelmillError("\n".join(errors))
    return space, warnings


def _drop(space: Space, artifacts: Artifacts) -> tuple[Space, list[str]]:
    limits = [limit for limit in space.config.resources if limit.action == "drop"]
    found = {limit: _breaches(limit, space, artifacts) for limit in limits}
    names = defaultdict(set)
    for breaches in found.values():
        for breach in breaches:
            names[breach.target].add(breach.name)
    if not names:
        return space, []
    smaller = drop_where_served(space, dict(names))
    kept = {(instance.name, target.name) for target, instance in smaller.builds()}
    gone = {
        limit: [b for b in breaches if (b.name, b.target) not in kept] for limit, breaches in found.items()
    }
    return smaller, [_describe(limit, gone[limit], ", and are dropped") for limit in gone if gone[limit]]


def _breaches(limit: ResourceLimit, space: Space, artifacts: Artifacts) -> list[Breach]:
    found = []
    for target, instance in space.builds():
        value = resource_cells(artifacts[target.name, instance.name], target)[limit.resource]
        if value is None:
            continue
        if (limit.max is not None and value > limit.max) or (limit.min is not None and value < limit.min):
            found.append(Breach(instance.name, target.name, value))
    return found


def _describe(limit: ResourceLimit, breaches: list[Breach], outcome: str) -> str:
    sides = (("below", limit.min), ("above", limit.max))
    bounds = " or ".join(f"{side} {bound}" for side, bound in sides if bound is not None)
    lines = [f"{limit.location}: {len(breaches)} instance(s) have {limit.resource} {bounds}{outcome}"]
    lines += [f"{name} for {target}: {value}" for name, target, value in breaches[:SHOWN_BREACHES]]
    if len(breaches) > SHOWN_BREACHES:
        lines.append(f"and {len(breaches) - SHOWN_BREACHES} more")
    return "\n  ".join(lines)
