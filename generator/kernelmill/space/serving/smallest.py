"""The smallest set of a library's instances that still serves a set of calls."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import product

from kernelmill.space.enumeration.solver import picker
from kernelmill.space.model import Guard, Instance, OperatorSpace, Row
from kernelmill.space.serving.keys import Demand, demands
from kernelmill.space.serving.service import Calls, Service
from kernelmill.space.serving.set_cover import smallest_cover


def with_instances(space: OperatorSpace, names: Collection[str]) -> OperatorSpace:
    kernels = {
        name: replace(kernel, instances=[instance for instance in kernel.instances if instance.name in names])
        for name, kernel in space.kernels.items()
    }
    return replace(space, kernels=kernels)


def _needs(service: Service, calls: Calls) -> dict[str, dict[int, int]]:
    """What each kernel must serve, by its own key, so that every call keeps its route."""
    needs: dict[str, dict[int, int]] = {kernel: {} for kernel in service.table.kernels}
    for key, bits in enumerate(calls):
        for keys, taken in service.routed(key, bits):
            for kernel, own_key in keys.items():
                needs[kernel][own_key] = needs[kernel].get(own_key, 0) | taken
    return needs


def _grouped(
    service: Service, kernel: str, needs: Mapping[int, int], kept_axes: Sequence[int]
) -> dict[Row, dict[Demand, int]]:
    """Splits the needs by the values that dispatch gives each call on the kept axes."""
    table, kept_values = service.table.kernels[kernel], picker(kept_axes)
    all_demands = list(demands(table.kernel.keyed))
    groups: dict[Row, dict[Demand, int]] = {}
    for key, bits in needs.items():
        for candidate in table.candidates[key]:
            if taken := bits & service.meeting(kernel, candidate.mask):
                group = groups.setdefault(kept_values(table.instances[candidate.instance].values), {})
                group[all_demands[key]] = group.get(all_demands[key], 0) | taken
                bits &= ~taken
    return groups


def _coverage(
    service: Service, instances: Sequence[Instance], needs: Mapping[Demand, int]
) -> tuple[list[int], int]:
    """What each instance serves, and all that is needed, with the demands' classes laid end to end."""
    kernel, classes = instances[0].kernel, service.classes
    offsets = {demand: slot * classes.count for slot, demand in enumerate(needs)}
    keyed_values = picker([kernel.positions[axis.name] for axis in kernel.keyed])
    by_guard: dict[Guard, int] = {}
    by_traits: dict[Demand, int] = {}
    sets = []
    for instance in instances:
        if instance.guard not in by_guard:
            by_guard[instance.guard] = sum(classes.meeting(instance.guard) << at for at in offsets.values())
        if (values := keyed_values(instance.values)) not in by_traits:
            served = product(*(axis.serves[value] for axis, value in zip(kernel.keyed, values, strict=True)))
            by_traits[values] = sum(classes.all << offsets[demand] for demand in served if demand in offsets)
        sets.append(by_guard[instance.guard] & by_traits[values])
    return sets, sum(bits << offsets[demand] for demand, bits in needs.items())


def _most_specific_first(instances: Iterable[Instance]) -> list[Instance]:
    """Of instances that serve the same needs, the one that dispatch would prefer gets built."""

    def order(instance: Instance) -> tuple[int, int, list[int]]:
        traits = [(axis, value) for axis, value in zip(instance.kernel.traits, instance.values, strict=False)]
        breadth = sum(len(axis.serves[value]) for axis, value in traits if axis.keyed and value is not None)
        return breadth, instance.preferences[-1].rank, [axis.values.index(value) for axis, value in traits]

    return sorted(instances, key=order)


def smallest_set(
    service: Service,
    calls: Calls,
    keep: Collection[str],
    given: Collection[str] = (),
    kernels: Collection[str] = (),
) -> OperatorSpace:
    """The instances named in `given`, and the fewest more that serve those of `calls` that are served now.

    With `kernels`, only those shrink.
    """
    space, exact = service.table.space, True
    chosen = {*given, *(i.name for i in space.instances if kernels and i.kernel.name not in kernels)}
    for name, needs in _needs(service, calls).items():
        table = service.table.kernels[name]
        # A call that uses no feature built on request must not end up on the instances that have one.
        features = {axis.name for axis in table.kernel.keyed if axis.on_request and len(axis.standard) == 1}
        kept_axes = [
            position for axis, position in table.kernel.positions.items() if axis in {*keep, *features}
        ]
        members: dict[Row, list[Instance]] = {}
        for instance in table.instances:
            members.setdefault(tuple([instance.values[p] for p in kept_axes]), []).append(instance)
        for values, group in _grouped(service, name, needs, kept_axes).items():
            instances = _most_specific_first(members[values])
            sets, universe = _coverage(service, instances, group)
            for instance, bits in zip(instances, sets, strict=True):
                universe &= ~bits if instance.name in chosen else -1
            cover, is_exact = smallest_cover(sets, universe)
            chosen.update(instances[index].name for index in cover)
            exact &= is_exact
    return replace(with_instances(space, chosen), cover="exact" if exact else "greedy")
