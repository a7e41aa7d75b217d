"""Which calls a dispatch table serves, and which a domain holds, for every key and guard class at once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property, reduce
from operator import and_, or_

from kernelmill.blueprint.expression import Reader
from kernelmill.blueprint.model import Axis, Blueprint, Expression, Target, Value
from kernelmill.blueprint.symbols import TARGET, fact_symbols, has_value
from kernelmill.blueprint.terms import TRUE, Term, all_of, any_of
from kernelmill.errors import InputError
from kernelmill.space.config.filters import call_symbols, read_filter
from kernelmill.space.config.model import Domain
from kernelmill.space.enumeration.guards import ATOM_FORMS, atom_of
from kernelmill.space.model import Atom, Call
from kernelmill.space.serving.candidates import Candidate, Candidates
from kernelmill.space.serving.class_set import ClassSet
from kernelmill.space.serving.dispatch import OperatorTable
from kernelmill.space.serving.guard_classes import GuardClasses
from kernelmill.space.serving.keys import Demand, by_key, demands, fold_by_key

Calls = list[ClassSet]  # for each key, a set of guard classes


def _atoms_in(term: Term) -> Iterator[Atom | None]:
    if term.op in ("and", "or", "not"):
        yield from (atom for part in term.args for atom in _atoms_in(part))
    elif term.op != "constant":
        yield atom_of(term)


def _domain_term(blueprint: Blueprint, target: Target, domain: Domain) -> Term:
    conditions = [
        has_value(blueprint.traits[name], allowed.values) for name, allowed in domain.traits.items()
    ]
    if domain.where:
        reader = Reader(domain.where, {**call_symbols(blueprint), **fact_symbols(blueprint.facts)})
        conditions.append(reader.condition().given(TARGET, target.plain_name))
        if any(None in _atoms_in(left) for left in set(by_key(blueprint.keyed, conditions[-1]))):
            raise InputError(f"a domain tests facts only as {ATOM_FORMS}", domain.where.location)
    return all_of(conditions)


def domain_by_key(
    blueprint: Blueprint, target: Target, domains: Sequence[Domain], only: Iterable[Expression] = ()
) -> list[Term]:
    """For each key, the condition on facts that puts a call in the domains; with none, every call is."""
    union = any_of(_domain_term(blueprint, target, domain) for domain in domains) if domains else TRUE
    narrowed = [
        read_filter(expression, call_symbols(blueprint)).given(TARGET, target.plain_name)
        for expression in only
    ]
    return by_key(blueprint.keyed, all_of([union, *narrowed]))


def classes_for(tables: Sequence[OperatorTable], conditions: Iterable[Term] = ()) -> GuardClasses:
    """Classes fine enough for these tables' guards and these conditions on facts."""
    atoms = [atom for table in tables for kernel in table.kernels.values() for atom in kernel.atoms]
    atoms += [atom for condition in set(conditions) for atom in _atoms_in(condition) if atom]
    blueprints = [table.space.blueprint for table in reversed(tables)]
    facts = {name: fact for blueprint in blueprints for name, fact in blueprint.facts.items()}
    return GuardClasses(facts, atoms, [axis for blueprint in blueprints for axis in blueprint.keyed])


class Service:
    def __init__(self, table: OperatorTable, classes: GuardClasses) -> None:
        self.table, self.classes, self.blueprint = table, classes, table.space.blueprint
        self.existing = self._existing()
        self._kernel_keys = cache(self._keys_in)
        self.meeting = cache(lambda kernel, mask: classes.meeting(table.kernels[kernel].guard_of(mask)))
        self._served_by = cache(self._find_served_by)

    @cached_property
    def demands(self) -> list[Demand]:
        return list(demands(self.blueprint.keyed))

    def _existing(self) -> Calls:
        def narrowed(bits: ClassSet, axis: Axis, value: Value) -> ClassSet:
            return bits & self.classes.demanding(axis, value)

        calls = fold_by_key(self.blueprint.keyed, self.classes.all, narrowed)
        return [
            bits if routes else self.classes.none
            for bits, routes in zip(calls, self.table.routes, strict=True)
        ]

    def _keys_in(self, kernel: str) -> list[int]:
        """The kernel's own key for each of the operator's."""
        strides, stride = {}, 1
        for axis in reversed(self.blueprint.kernels[kernel].keyed):
            strides[axis.name], stride = stride, stride * len(axis.values)
        keys = [0]
        for axis in self.blueprint.keyed:
            steps = [digit * strides.get(axis.name, 0) for digit in range(len(axis.values))]
            keys = [key + step for key in keys for step in steps]
        return keys

    def _find_served_by(self, kernel: str, key: int) -> ClassSet:
        candidates = self.table.kernels[kernel].candidates[key]
        return reduce(or_, (self.meeting(kernel, each.mask) for each in candidates), self.classes.none)

    def routed(self, key: int, bits: ClassSet) -> Iterator[tuple[dict[str, int], ClassSet]]:
        """The routes that these calls take: each one's key in each of its kernels, and its share of them."""
        for route in self.table.routes[key] if bits else ():
            keys = {kernel: self._kernel_keys(kernel)[key] for kernel in self.blueprint.routes[route].kernels}
            if taken := reduce(and_, (self._served_by(*pair) for pair in keys.items()), bits):
                yield keys, taken
                bits -= taken

    def competing(
        self, kernel: str, candidates: Candidates, bits: ClassSet
    ) -> Iterator[tuple[Candidate, ClassSet]]:
        """Each candidate, with those of the calls for which it may be the cheapest."""
        resuming: dict[int, ClassSet] = defaultdict(lambda: self.classes.none)
        ending: dict[int, ClassSet] = defaultdict(lambda: self.classes.none)
        for place, candidate in enumerate(candidates):
            if place in resuming:
                bits |= resuming[place]
            if place in ending:
                bits -= ending[place]
            if served := bits & self.meeting(kernel, candidate.mask):
                yield candidate, served
                bits -= served
                if candidate.next < candidate.end:
                    resuming[candidate.next] |= served
                    ending[candidate.end] |= served

    def launched(self, key: int, facts: Mapping[str, int]) -> Iterator[str]:
        """The names of the instances that dispatch may pick for the calls with these facts."""
        for keys, taken in self.routed(key, self.classes.like(facts) & self.existing[key]):
            for kernel, own_key in keys.items():
                table = self.table.kernels[kernel]
                # A correction is for some sizes only, but every call has a nearest winner.
                searches = [
                    [candidates]
                    for guard, candidates in table.corrections.get(own_key, ())
                    if all(atom.holds(facts[atom.fact]) for atom in guard if atom.fact in facts)
                ]
                winners = {point.candidates for point in table.points.get(own_key, ())} or {()}
                for lists in searches + [[each, table.candidates[own_key]] for each in winners]:
                    left = taken
                    for candidates in lists:
                        for candidate, served in self.competing(kernel, candidates, left):
                            yield table.instances[candidate.instance].name
                            left -= served

    def served(self) -> Calls:
        return [
            reduce(or_, (taken for _, taken in self.routed(key, bits)), self.classes.none)
            for key, bits in enumerate(self.existing)
        ]

    def within(self, domain: list[Term]) -> Calls:
        """The calls that exist and meet their key's condition."""
        bits_of = {condition: self._bits(condition) for condition in set(domain)}
        return [bits & bits_of[condition] for bits, condition in zip(self.existing, domain, strict=True)]

    def _bits(self, term: Term) -> ClassSet:
        if term.op in ("and", "or"):
            return reduce(and_ if term.op == "and" else or_, map(self._bits, term.args))
        if term.op == "not":
            return self.classes.all - self._bits(term.args[0])
        if atom := atom_of(term):
            return self.classes.meeting((atom,))
        return self.classes.all if term is TRUE else self.classes.none

    def example(self, key: int, bits: ClassSet) -> Call:
        names = [axis.name for axis in self.blueprint.keyed]
        return Call(dict(zip(names, self.demands[key], strict=True)), self.classes.example(bits))
