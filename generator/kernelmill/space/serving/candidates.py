"""For each key of a kernel, the candidates that dispatch tries: in which order, and which compete."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache, cached_property
from itertools import groupby, product
from statistics import mode
from typing import NamedTuple

from kernelmill.blueprint.model import PIPELINE, Kernel, Value
from kernelmill.space.enumeration.guards import implies
from kernelmill.space.enumeration.solver import picker
from kernelmill.space.model import Atom, Guard, Instance, KernelSpace, Row, demands_of
from kernelmill.space.serving.keys import Demand, ceilings_by_key, demands, key_of, keys_with


class Candidate(NamedTuple):
    """If it serves a call, the search goes on at place `next` of its list, and stops before place `end`."""

    instance: int
    mask: int  # the atoms that must hold
    next: int  # past the instances that have the same choices
    end: int  # past its rivals
    factors: tuple[tuple[str, float], ...] = ()  # for the parts of its cost; 1 where there is none


Candidates = tuple[Candidate, ...]


class Point(NamedTuple):
    sizes: tuple[int, ...]
    candidates: Candidates


class _Entry(NamedTuple):
    """A candidate before its list is laid out. Contests are numbered in the order of the list."""

    mask: int
    choices: int
    contest: int
    last_contest: int  # whose candidates may still beat it


def steps_from(kernel: Kernel, row: Row, traits: Mapping[str, Value]) -> int | None:
    """How many "serves" steps a row is from the demanded traits; None if it does not serve them."""
    total = 0
    for axis in kernel.keyed:
        value = row[kernel.positions[axis.name]]
        if value is None or (steps := axis.serves[value].get(traits[axis.name])) is None:
            return None
        total += steps
    return total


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

    def served_values(self) -> list[set[Value]]:
        """For each keyed trait, the values that some instance serves."""
        return [{value for value, own in servers.items() if own} for servers in self._servers]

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
        self._guarded_order = self._order_by_guarded_traits()
        self._choices = self._number_choices()
        self._contests = _contests_by_rank(self.kernel)
        self._tiers = Tiers(self.kernel, self.instances)
        self.demands = list(demands(self.kernel.keyed))
        self._impossible = self._impossible_atoms()
        self._laid_out, self._tuned = cache(self._lay_out), cache(self._with_choices)  # most recur
        self.points = self._points(space)
        self.corrections = self._corrections(space)

    @cached_property
    def candidates(self) -> list[Candidates]:
        """For every key. One call needs only its own `untuned`."""
        found: list[Candidates] = [()] * len(self.demands)
        for key in keys_with(self.kernel.keyed, self._tiers.served_values()):
            found[key] = self.untuned(key)
        return found

    def untuned(self, key: int) -> Candidates:
        """The nearest tier first, and in each tier the order of the defaults."""
        indices: list[int] = []
        entries: list[_Entry] = []
        for number, tier in enumerate(self._tiers(self.demands[key])):
            first = number * (1 + self._contests[-1][0])
            ranked = sorted(
                (place.rank, self._choices[i], self._guarded_order[i], i, place.guard)
                for i in tier
                for place in self.instances[i].preferences
            )
            for rank, choices, _, index, guard in ranked:
                contest, last = self._contests[rank]
                indices.append(index)
                entries.append(
                    _Entry(self.masks[index] | self._mask_of[guard], choices, first + contest, first + last)
                )
            if not self.kernel.host_function and not all(entry.mask for entry in entries):
                break
        return tuple(
            Candidate(indices[place], mask, after, end)
            for place, mask, after, end in self._laid_out(tuple(entries), self._impossible[key])
        )

    def _with_choices(
        self, key: int, rivals: tuple[tuple[Row, tuple[tuple[str, float], ...]], ...]
    ) -> Candidates:
        """One contest among the nearest tier's instances that have these choices, each with its factors."""
        nearest = next(iter(self._tiers(self.demands[key])), [])
        found = [
            (index, factors)
            for choices, factors in rivals
            for index in sorted(nearest, key=self._guarded_order.__getitem__)
            if self._choices_of(index) == choices
        ]
        entries = tuple(_Entry(self.masks[index], self._choices[index], 0, 0) for index, _ in found)
        return tuple(
            Candidate(found[place][0], mask, after, end, found[place][1])
            for place, mask, after, end in self._laid_out(entries, self._impossible[key])
        )

    def _lay_out(self, entries: tuple[_Entry, ...], impossible: int) -> list[tuple[int, int, int, int]]:
        """The place in `entries`, mask, `next` and `end` of each candidate that some call can reach."""

        def ends_at(one: _Entry, later: _Entry) -> bool:
            return not self.kernel.costs or later.contest > one.last_contest

        def hides(one: _Entry, later: _Entry) -> bool:
            return one.choices == later.choices or ends_at(one, later)

        kept: dict[int, _Entry] = {}
        for place, entry in enumerate(entries):
            known = 0
            for bit, implied in enumerate(self._implied):
                known |= implied if entry.mask >> bit & 1 else 0
            hidden = any(not earlier.mask & ~known and hides(earlier, entry) for earlier in kept.values())
            # A host function may refuse a call, and so leave it to a later one.
            if not entry.mask & impossible and (self.kernel.host_function or not hidden):
                kept[place] = entry
        listed, found = list(kept.values()), []
        for at, (place, entry) in enumerate(kept.items()):
            later = range(at + 1, len(listed))
            end = next((i for i in later if ends_at(entry, listed[i])), len(listed))
            after = next((i for i in later if i == end or listed[i].choices != entry.choices), end)
            found.append((place, entry.mask, after, end))
        return found

    def _keys(self, traits: Mapping[str, Value]) -> Iterable[int]:
        keyed = self.kernel.keyed
        for demand in demands_of(traits, self.kernel):
            yield key_of(keyed, {axis.name: value for axis, value in zip(keyed, demand, strict=True)})

    def _points(self, space: KernelSpace) -> dict[int, list[Point]]:
        found: dict[int, dict[tuple[int, ...], Candidates]] = {}
        # Where two winners share their sizes, the one that names more traits comes later and stays.
        for winner in sorted(space.winners, key=lambda winner: len(winner.traits)):
            for key in self._keys(winner.traits):
                found.setdefault(key, {})[winner.sizes] = self._tuned(key, ((winner.choices, ()),))
        return {key: [Point(*pair) for pair in points.items()] for key, points in found.items()}

    def _corrections(self, space: KernelSpace) -> dict[int, list[tuple[Guard, Candidates]]]:
        found: dict[int, list[tuple[Guard, Candidates]]] = {}
        for traits, guard, rivals in space.corrections:
            frozen = tuple((choices, tuple(factors.items())) for choices, factors in rivals)
            usual = mode(self._pipeline_of(choices) for choices, _ in rivals)
            for key in self._keys(traits):
                candidates = self._tuned(key, frozen)
                # Without the pipeline of most rivals, the rest would get calls that they are slow on.
                if any(self._pipeline_of(self._choices_of(one.instance)) == usual for one in candidates):
                    found.setdefault(key, []).append((guard, candidates))
        return found

    def _choices_of(self, index: int) -> Row:
        return self.instances[index].values[len(self.kernel.traits) :]

    def _pipeline_of(self, choices: Row) -> Value | None:
        place = self.kernel.positions.get(PIPELINE)
        return None if place is None else choices[place - len(self.kernel.traits)]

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

    def _number_choices(self) -> list[int]:
        """Without a cost nothing competes, so the choices need not be told apart."""
        numbers: dict[Row, int] = {}
        first = len(self.kernel.traits if self.kernel.costs else self.kernel.axes)
        return [numbers.setdefault(instance.values[first:], len(numbers)) for instance in self.instances]

    def _impossible_atoms(self) -> list[int]:
        """For each key, the atoms that need a fact to be larger than its `fits` trait allows."""
        by_key = ceilings_by_key(self.kernel.keyed)
        needy = [atom for atom in self.atoms if atom.op in ("==", ">=")]
        masks = {
            ceilings: self._mask(
                a for a in needy for fact, top in ceilings if a.fact == fact and a.constant > top
            )
            for ceilings in set(by_key)
        }
        return [masks[ceilings] for ceilings in by_key]


def _contests_by_rank(kernel: Kernel) -> list[tuple[int, int]]:
    """For each rank among the defaults, its contest and the last one that may beat it.

    Defaults of one pipeline that follow each other are one contest, and a challenger stays in the later ones.
    Then come the defaults whose `prefer` fails, and last the other choices.
    """
    runs = [list(run) for _, run in groupby(kernel.defaults, lambda default: default.use.get(PIPELINE))]
    last = max(len(runs) - 1, 0)
    own = [(n, last if default.challenger else n) for n, run in enumerate(runs) for default in run] or [
        (0, 0)
    ]
    return own + [(last + 1, last + 1)] * len(own) + [(last + 2, last + 2)]
