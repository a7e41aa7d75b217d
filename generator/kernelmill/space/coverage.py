"""What a change of instances does to the calls that a library serves."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from itertools import product

from kernelmill.blueprint.model import Value
from kernelmill.space.dispatch import build_table
from kernelmill.space.keys import key_of
from kernelmill.space.model import Call, OperatorSpace, Space
from kernelmill.space.service import Calls, Service, classes_for
from kernelmill.space.smallest import smallest_set


@dataclass(frozen=True)
class CallGroup:
    """Every combination of these values of the keyed traits; a trait that is left out takes any value."""

    traits: dict[str, tuple[Value, ...]]
    combinations: int
    every_size: bool  # otherwise only some values of the facts are meant
    example: Call


def group_calls(service: Service, calls: Calls) -> list[CallGroup]:
    """A set of calls as few products of trait values, the largest first."""
    keyed = service.blueprint.keyed
    boxes = {
        (bits == service.existing[key], *((value,) for value in service.demands[key])): (key, 1)
        for key, bits in enumerate(calls)
        if bits
    }
    for place in reversed(range(1, len(keyed) + 1)):
        alike: dict[tuple[object, ...], list[tuple[object, ...]]] = {}
        for box in boxes:
            alike.setdefault(box[:place] + box[place + 1 :], []).append(box)
        boxes = {
            (*rest[:place], sum((box[place] for box in same), ()), *rest[place:]): (
                boxes[same[0]][0],
                sum(boxes[box][1] for box in same),
            )
            for rest, same in alike.items()
        }
    groups = [
        CallGroup(
            {
                axis.name: values
                for axis, values in zip(keyed, box[1:], strict=True)
                if len(values) < len(axis.values)
            },
            count,
            box[0],
            service.example(key, calls[key]),
        )
        for box, (key, count) in boxes.items()
    ]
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
                    lost[key] &= ~after[
                        key_of(keyed, {a.name: v for a, v in zip(keyed, values, strict=True)})
                    ]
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
