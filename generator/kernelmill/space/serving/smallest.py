"""The smallest set of a library's instances that still serves a set of calls."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import compress, product
from operator import getitem
from typing import Any

from kernelmill.blueprint.model import Kernel
from kernelmill.space.enumeration.solver import picker
from kernelmill.space.model import Guard, Instance, OperatorSpace, Row
from kernelmill.space.serving.class_set import ClassSet
from kernelmill.space.serving.keys import Demand
from kernelmill.space.serving.service import Calls, Service
from kernelmill.space.serving.set_cover import smallest_cover

# An instance's guard, the numbers of the demands that it serves, and whether it is built anyway.
Offer = tuple[Guard, tuple[int, ...], bool]


def with_instances(space: OperatorSpace, names: Collection[str]) -> OperatorSpace:
    kernels = {
        name: replace(kernel, instances=[instance for instance in kernel.instances if instance.name in names])
        for name, kernel in space.kernels.items()
    }
    return replace(space, kernels=kernels)


def _needs(service: Service, calls: Calls) -> dict[str, dict[int, ClassSet]]:
    """What each kernel must serve, by its own key, so that every call keeps its route."""
    needs: dict[str, dict[int, ClassSet]] = {kernel: {} for kernel in service.table.kernels}
    for key, bits in compress(enumerate(calls), calls):
        for keys, taken in service.routed(key, bits):
            for kernel, own_key in keys.items():
                needs[kernel][own_key] = needs[kernel].get(own_key, service.classes.none) | taken
    return needs


def _grouped(
    service: Service, kernel: str, needs: Mapping[int, ClassSet], kept_axes: Sequence[int]
) -> dict[Row, dict[Demand, ClassSet]]:
    """Splits the needs by the values that dispatch may give each call on the kept axes."""
    table, kept_values = service.table.kernels[kernel], picker(kept_axes)
    all_demands = table.demands
    groups: dict[Row, dict[Demand, ClassSet]] = {}
    for key, bits in needs.items():
        for candidate, taken in service.competing(kernel, table.candidates[key], bits):
            group = groups.setdefault(kept_values(table.instances[candidate.instance].values), {})
            group[all_demands[key]] = group.get(all_demands[key], service.classes.none) | taken
    return groups


def _merged_classes(every: ClassSet, sets: Collection[ClassSet]) -> tuple[dict[ClassSet, int], int]:
    """Each set with one bit for all the classes that no set tells apart, and how many bits that leaves."""
    parts = [every.bits]
    for each in sets:
        parts = [half for part in parts for half in (part & each.bits, part & ~each.bits) if half]
    parts.sort(key=lambda part: part & -part)
    merged = {each: sum(1 << n for n, part in enumerate(parts) if part & each.bits) for each in sets}
    return merged, len(parts)


class _Covers:
    """Solves one kernel's groups. Many pose the same problem, as those that differ only in dtype do."""

    def __init__(self, service: Service, kernel: Kernel) -> None:
        self._classes, self._keyed = service.classes, kernel.keyed
        self._keyed_values = picker([kernel.positions[axis.name] for axis in kernel.keyed])
        self._breadths = [{value: len(served) for value, served in a.serves.items()} for a in kernel.keyed]
        self._places: list[dict[Any, int]] = [
            {value: place for place, value in enumerate(a.values)} for a in kernel.traits
        ]
        self._solve = cache(self._find_cover)

    def __call__(
        self, instances: Iterable[Instance], needs: Mapping[Demand, ClassSet], given: Collection[str]
    ) -> tuple[list[Instance], bool]:
        """The fewest instances that, with those given, meet the needs; and whether no fewer can."""
        ordered = sorted(instances, key=self._order)
        slots = {demand: slot for slot, demand in enumerate(needs)}

        @cache
        def served(values: Demand) -> tuple[int, ...]:
            demanded = product(*(axis.serves[v] for axis, v in zip(self._keyed, values, strict=True)))
            return tuple(slots[demand] for demand in demanded if demand in slots)

        offers = tuple((i.guard, served(self._keyed_values(i.values)), i.name in given) for i in ordered)
        cover, exact = self._solve(offers, tuple(needs.values()))
        return [ordered[index] for index in cover], exact

    def _order(self, instance: Instance) -> tuple[int, int, list[int]]:
        """Of instances that serve the same needs, the one that dispatch would prefer gets built."""
        breadth = sum(map(getitem, self._breadths, self._keyed_values(instance.values)))
        return breadth, instance.preferences[-1].rank, list(map(getitem, self._places, instance.values))

    def _find_cover(self, offers: tuple[Offer, ...], needs: tuple[ClassSet, ...]) -> tuple[list[int], bool]:
        """Poses it as a set cover: each guard class of each demand is one element, and one bit."""
        met = {guard: self._classes.meeting(guard) for guard in {guard for guard, _, _ in offers}}
        merged, width = _merged_classes(self._classes.all, {*needs, *met.values()})
        universe = sum(merged[bits] << slot * width for slot, bits in enumerate(needs))
        meeting = cache(lambda guard: sum(merged[met[guard]] << s * width for s in range(len(needs))))
        within = cache(lambda slots: sum((2**width - 1) << slot * width for slot in slots))
        sets = [meeting(guard) & within(slots) for guard, slots, _ in offers]
        for bits, (_, _, is_given) in zip(sets, offers, strict=True):
            universe &= ~bits if is_given else -1
        return smallest_cover(sets, universe)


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
        covers = _Covers(service, table.kernel)
        for values, group in _grouped(service, name, needs, kept_axes).items():
            cover, is_exact = covers(members[values], group, chosen)
            chosen.update(instance.name for instance in cover)
            exact &= is_exact
    return replace(with_instances(space, chosen), cover="exact" if exact else "greedy")
