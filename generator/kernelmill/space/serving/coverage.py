"""What a change of instances does to the calls that a library serves."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import product

from kernelmill.blueprint.model import Axis, Value
from kernelmill.space.model import Call, OperatorSpace, Space
from kernelmill.space.serving.dispatch import build_table
from kernelmill.space.serving.keys import key_of
from kernelmill.space.serving.service import Calls, Service, classes_for
from kernelmill.space.serving.smallest import smallest_set


@dataclass(frozen=True)
class CallGroup:
    """Every combination of these values of the keyed traits; a trait that is left out takes any value."""

    traits: dict[str, tuple[Value, ...]]
    combinations: int
    every_size: bool  # otherwise only some values of the facts are meant
    example: Call


def _merge(groups: list[CallGroup], axis: Axis) -> list[CallGroup]:
    """Joins the groups that differ in this trait alone."""
    merged: dict[object, CallGroup] = {}
    for group in groups:
        rest = (group.every_size, *(item for item in group.traits.items() if item[0] != axis.name))
        if first := merged.get(rest):
            traits = first.traits | {axis.name: first.traits[axis.name] + group.traits[axis.name]}
            group = replace(first, traits=traits, combinations=first.combinations + group.combinations)
        merged[rest] = group
    for group in merged.values():
        if len(group.traits[axis.name]) == len(axis.values):
            del group.traits[axis.name]
    return list(merged.values())


def group_calls(service: Service, calls: Calls) -> list[CallGroup]:
    """A set of calls as few products of trait values, the largest first."""
    groups = []
    for key, bits in enumerate(calls):
        if bits:
            example = service.example(key, bits)
            traits: dict[str, tuple[Value, ...]] = {name: (value,) for name, value in example.traits.items()}
            groups.append(CallGroup(traits, 1, bits == service.existing[key], example))
    for axis in reversed(service.blueprint.keyed):
        groups = _merge(groups, axis)
    return sorted(groups, key=lambda group: -group.combinations)


def lost_calls(old: OperatorSpace, new: OperatorSpace | None) -> list[CallGroup]:
    """The calls that `old` serves and `new` does not. Their blueprints may differ."""
    tables = [build_table(space) for space in (old, new) if space]
    classes = classes_for(tables)
    before = Service(tables[0], classes)
    lost = before.served()
    if new:
        after, keyed = Service(tables[1], classes).served(), new.blueprint.keyed
        names = [axis.name for axis in old.blueprint.keyed]
        for key in [key for key, bits in enumerate(lost) if bits]:
            traits = dict(zip(names, before.demands[key], strict=True))
            # A `fits` trait follows from the facts, and a new trait is at its first value for an old call.
            options = [a.values if a.fits else [traits.get(a.name, a.values[0])] for a in keyed]
            for values in product(*options):
                if all(value in axis.values for axis, value in zip(keyed, values, strict=True)):
                    lost[key] -= after[key_of(keyed, {a.name: v for a, v in zip(keyed, values, strict=True)})]
    return group_calls(before, lost)


def drop_where_served(space: Space, unwanted: Mapping[str, Collection[str]]) -> Space:
    """Leaves out the instances named for each target, but for the fewest that keep every call served."""
    operators = dict(space.operators)
    for key, operator in space.operators.items():
        names = set(unwanted.get(operator.target.name, ()))
        wanted = {instance.name for instance in operator.instances} - names
        if len(wanted) < len(operator.instances):
            table = build_table(operator)
            service = Service(table, classes_for([table]))
            operators[key] = replace(
                smallest_set(service, service.existing, (), wanted), cover=operator.cover
            )
    return replace(space, operators=operators)
