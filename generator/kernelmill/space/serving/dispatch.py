"""The dispatch table as data: for each key, the candidates to try, best first."""

import struct
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import NamedTuple

from kernelmill.blueprint.model import Blueprint, Kernel, Value
from kernelmill.space.enumeration.guards import implies
from kernelmill.space.enumeration.solver import picker
from kernelmill.space.model import Atom, Call, Guard, Instance, KernelSpace, OperatorSpace, Row
from kernelmill.space.serving.keys import Demand, ceilings_by_key, demanded, demands, key_of, routes_by_key

# A winner often just fills its tiles or the GPU's last wave, so it suits smaller calls better than larger.
OVERSHOOT = 3


class Candidate(NamedTuple):
    instance: int
    mask: int  # the atoms that must hold


class TunedPoint(NamedTuple):
    sizes: tuple[int, ...]
    candidates: tuple[Candidate, ...]


def log_size(size: int) -> int:
    """log2 in sixteenths, rounded up, plus a constant: the top bits of a float32, as in the runtime."""
    bits: int = struct.unpack("I", struct.pack("f", max(size, 1)))[0]
    return (bits - 1) >> 19


def gap(measured: int, called: int) -> int:
    """Between two values of `log_size`."""
    return measured - called if called <= measured else called - measured + OVERSHOOT


def distance(measured: Sequence[int], called: Sequence[int]) -> int:
    return sum(gap(log_size(a), log_size(b)) for a, b in zip(measured, called, strict=True))


def sizes_of(blueprint: Blueprint, facts: Mapping[str, int]) -> tuple[int, ...]:
    return tuple(facts[name] for name in blueprint.tuned_sizes)


def steps_from(kernel: Kernel, row: Row, traits: Mapping[str, Value]) -> int | None:
    """How many "serves" steps a row is from the demanded traits; None if it does not serve them."""
    total = 0
    for axis in kernel.keyed:
        value = row[kernel.positions[axis.name]]
        if value is None or (steps := axis.serves[value].get(traits[axis.name])) is None:
            return None
        total += steps
    return total


def serving(space: OperatorSpace, kernel: str, call: Call) -> list[Instance]:
    """Every instance of a kernel that computes the call correctly."""
    traits = demanded(space.blueprint, call)
    return [
        instance
        for instance in (space.kernels[kernel].instances if traits is not None else ())
        if steps_from(instance.kernel, instance.values, traits or {}) is not None
        and all(atom.holds(call.facts[atom.fact]) for atom in instance.guard)
    ]


class Tiers:
    """Finds, for a demand, the instances whose keyed traits serve it, in tiers of equally many steps."""

    def __init__(self, kernel: Kernel, instances: Sequence[Instance]) -> None:
        keyed_values = picker([kernel.positions[axis.name] for axis in kernel.keyed])
        self.exact: dict[Demand, list[int]] = {}
        for index, instance in enumerate(instances):
            self.exact.setdefault(keyed_values(instance.values), []).append(index)
        self._servers = []
        for position, axis in enumerate(kernel.keyed):
            built = [value for value in axis.values if any(row[position] == value for row in self.exact)]
            self._servers.append(
                {d: {v: axis.serves[v][d] for v in built if d in axis.serves[v]} for d in axis.values}
            )

    def __call__(self, demand: Demand) -> Iterable[list[int]]:
        if demand in self.exact:
            yield self.exact[demand]
        options = [servers[value] for servers, value in zip(self._servers, demand, strict=True)]
        tiers: dict[int, list[int]] = {}
        for values in product(*options):
            if values in self.exact and values != demand:
                steps = sum(option[value] for option, value in zip(options, values, strict=True))
                tiers.setdefault(steps, []).extend(self.exact[values])
        yield from (tiers[steps] for steps in sorted(tiers))


class KernelTable:
    def __init__(self, space: KernelSpace) -> None:
        self.kernel, self.instances = space.kernel, space.instances
        guards = {instance.guard for instance in self.instances}
        guards |= {place.guard for places in {i.preferences for i in self.instances} for place in places}
        self.atoms: tuple[Atom, ...] = tuple(sorted({atom for guard in guards for atom in guard}))
        self._mask_of = {guard: self._mask(a for a in guard) for guard in guards}
        self.masks = [self._mask_of[instance.guard] for instance in self.instances]
        self._implied = [self._mask(other for other in self.atoms if implies(a, other)) for a in self.atoms]
        self._reachable: dict[tuple[int, tuple[int, ...]], list[int]] = {}
        self._guarded_order = self._order_by_guarded_traits()
        self._tiers = Tiers(self.kernel, self.instances)
        self._demands = list(demands(self.kernel.keyed))
        self.ceilings = ceilings_by_key(self.kernel.keyed)
        self._impossible = self._impossible_atoms()
        self.tuned: dict[int, tuple[TunedPoint, ...]] = {}
        for key, points in self._tuned_points(space, self._tiers, self._impossible).items():
            self.tuned[key] = tuple(TunedPoint(sizes, found) for sizes, found in points.items())

    @cached_property
    def candidates(self) -> list[tuple[Candidate, ...]]:
        """For every key. One call needs only its own, so `select` does without this list."""
        return [self._candidates(key) for key in range(len(self._demands))]

    def _mask(self, atoms: Iterable[Atom]) -> int:
        return sum(1 << self.atoms.index(atom) for atom in set(atoms))

    def guard_of(self, mask: int) -> Guard:
        return tuple(atom for bit, atom in enumerate(self.atoms) if mask >> bit & 1)

    def _order_by_guarded_traits(self) -> list[int]:
        guarded = [axis for axis in self.kernel.traits if not axis.keyed]
        pick = picker([self.kernel.positions[axis.name] for axis in guarded])
        values = [pick(instance.values) for instance in self.instances]
        order = {
            row: key_of(guarded, {a.name: v for a, v in zip(guarded, row, strict=True)})
            for row in set(values)
        }
        return [order[row] for row in values]

    def _impossible_atoms(self) -> list[int]:
        """For each key, the atoms that need a fact to be larger than its `fits` trait allows."""
        needy = [atom for atom in self.atoms if atom.op in ("==", ">=")]
        masks = {
            ceilings: self._mask(
                a for a in needy for fact, top in ceilings if a.fact == fact and a.constant > top
            )
            for ceilings in set(self.ceilings)
        }
        return [masks[ceilings] for ceilings in self.ceilings]

    def _candidates(self, key: int) -> tuple[Candidate, ...]:
        found: list[Candidate] = []
        impossible = self._impossible[key]
        for tier in self._tiers(self._demands[key]):
            ranked = sorted(
                (
                    place.rank,
                    self._guarded_order[index],
                    index,
                    self.masks[index] | self._mask_of[place.guard],
                )
                for index in tier
                for place in self.instances[index].preferences
            )
            found += [Candidate(index, mask) for _, _, index, mask in ranked]
            found = [found[i] for i in self._reachable_places(tuple([c.mask for c in found]), impossible)]
            if found and found[-1].mask == 0 and not self.kernel.host_function:
                break
        return tuple(found)

    def _reachable_places(self, masks: tuple[int, ...], impossible: int) -> list[int]:
        """Leaves out each candidate whose guard cannot hold, or holds only when an earlier one does."""
        if self.kernel.host_function:  # an earlier one may refuse the call
            return [place for place, mask in enumerate(masks) if not mask & impossible]
        if (places := self._reachable.get((impossible, masks))) is None:
            places = self._reachable[impossible, masks] = []
            for place, mask in enumerate(masks):
                known = 0
                for bit, implied in enumerate(self._implied):
                    known |= implied if mask >> bit & 1 else 0
                if not mask & impossible and all(masks[earlier] & ~known for earlier in places):
                    places.append(place)
        return places

    def _tuned_points(
        self, space: KernelSpace, tiers: Tiers, impossible: list[int]
    ) -> dict[int, dict[tuple[int, ...], tuple[Candidate, ...]]]:
        points: dict[int, dict[tuple[int, ...], tuple[Candidate, ...]]] = {}
        keyed, traits = self.kernel.keyed, len(self.kernel.traits)

        @cache
        def resolve(demand: Demand, choices: Row) -> tuple[int, tuple[Candidate, ...]] | None:
            key = key_of(keyed, {axis.name: value for axis, value in zip(keyed, demand, strict=True)})
            if not (nearest := next(iter(tiers(demand)), None)):
                return None
            chosen = [i for i in nearest if self.instances[i].values[traits:] == choices]
            chosen.sort(key=lambda index: (self._guarded_order[index], index))
            places = self._reachable_places(tuple(self.masks[i] for i in chosen), impossible[key])
            return key, tuple(Candidate(chosen[place], self.masks[chosen[place]]) for place in places)

        # Where two winners share their sizes, the one that names more traits comes later and stays.
        for winner in sorted(space.winners, key=lambda winner: len(winner.traits)):
            for demand in winner.demands(self.kernel):
                if resolved := resolve(demand, winner.choices):
                    key, candidates = resolved
                    points.setdefault(key, {})[winner.sizes] = candidates
        return points

    def select(
        self, traits: Mapping[str, Value], facts: Mapping[str, int], sizes: Sequence[int]
    ) -> Instance | None:
        key = key_of(self.kernel.keyed, traits)
        holding = self._mask(atom for atom in self.atoms if atom.holds(facts[atom.fact]))
        point = min(self.tuned.get(key, ()), key=lambda point: distance(point.sizes, sizes), default=None)
        for candidate in (*(point.candidates if point else ()), *self._candidates(key)):
            if not candidate.mask & ~holding:
                return self.instances[candidate.instance]
        return None


@dataclass(frozen=True)
class OperatorTable:
    space: OperatorSpace
    routes: list[
        tuple[int, ...]
    ]  # for each key, indices into the blueprint's routes; none if no such call exists
    kernels: dict[str, KernelTable]

    def select(self, call: Call) -> list[Instance] | None:
        """The instances that the library launches for a call."""
        blueprint = self.space.blueprint
        if (traits := demanded(blueprint, call)) is None:
            return None
        sizes = sizes_of(blueprint, call.facts)
        for route in self.routes[key_of(blueprint.keyed, traits)]:
            picks = [
                self.kernels[k].select(traits, call.facts, sizes) for k in blueprint.routes[route].kernels
            ]
            if None not in picks:
                return [pick for pick in picks if pick]
        return None


def build_table(space: OperatorSpace) -> OperatorTable:
    kernels = {name: KernelTable(kernel) for name, kernel in space.kernels.items()}
    return OperatorTable(space, routes_by_key(space.blueprint, space.target), kernels)
