"""Makes instances from rows: their names, guards and places among the defaults."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from operator import attrgetter, getitem
from typing import Any

from kernelmill.blueprint import terms
from kernelmill.blueprint.model import Axis, Blueprint, Expression, Kernel, Target, Value
from kernelmill.blueprint.scope import kernel_scope
from kernelmill.blueprint.symbols import TARGET
from kernelmill.blueprint.terms import FALSE, Term
from kernelmill.errors import InputError, spell
from kernelmill.space.enumeration.guards import ATOM_FORMS, as_guard, simplest
from kernelmill.space.enumeration.solver import picker, settled
from kernelmill.space.model import Guard, Instance, Placement, Preference, Row

Given = Mapping[str, Value | None]


def _suffixes(axis: Axis) -> dict[Any, str]:
    return {None: ""} | {value: f"_{label}" if label else "" for value, label in axis.labels.items()}


def describe(values: Given) -> str:
    return " ".join(f"{name}={spell(value)}" for name, value in values.items() if value is not None)


class InstanceMaker:
    """For one kernel on one target. What depends on few axes is worked out once for their values."""

    def __init__(self, blueprint: Blueprint, kernel: Kernel, target: Target) -> None:
        self.kernel, self._facts, self._target = kernel, blueprint.facts, target
        self._scope = scope = kernel_scope(blueprint, kernel)

        def here(term: Term) -> Term:
            return term.given(TARGET, target.plain_name)

        self.valid = here(terms.all_of([scope.combinations, *scope.rules.values()]))
        self.guards = [(name, expression, here(term)) for name, expression, term in scope.guards]
        self._defaults = [(here(d), here(p)) for d, p in zip(scope.defaults, scope.prefers, strict=True)]
        self._trait_suffixes = [_suffixes(axis) for axis in kernel.traits]
        self._choice_suffixes = [_suffixes(axis) for axis in kernel.choices]
        places = {axis.name: place for place, axis in enumerate(kernel.choices)}
        self._usually = [(places[axis.name], places[axis.usually]) for axis in kernel.choices if axis.usually]
        self._guard_axes = self._axes_of(term for _, _, term in self.guards)
        self._default_axes = self._axes_of(term for pair in self._defaults for term in pair)
        self._choice_suffix = cache(self._label_choices)
        self._guard = cache(self._find_guard)
        self._preferences = cache(self._find_preferences)

    def _axes_of(self, found: Iterable[Term]) -> list[str]:
        names = {name for term in found for name in term.names}
        # Choices first: they settle most of a guard, and many instances share them.
        return [name for name in reversed(self.kernel.positions) if name in names]

    def make(self, rows: Iterable[Row]) -> list[Instance]:
        """The instances, sorted by name."""
        kernel, suffixes, traits = self.kernel, self._trait_suffixes, len(self.kernel.traits)
        guard_values = picker([kernel.positions[name] for name in self._guard_axes])
        default_values = picker([kernel.positions[name] for name in self._default_axes])
        instances = [
            Instance(
                kernel.name + "".join(map(getitem, suffixes, row)) + self._choice_suffix(row[traits:]),
                kernel,
                row,
                self._guard(guard_values(row)),
                *self._preferences(default_values(row)),
            )
            for row in rows
        ]
        for instance in instances if kernel.host_function else ():
            instance.placements = (self._placement(instance),)
        return sorted(instances, key=attrgetter("name"))

    def _placement(self, instance: Instance) -> Placement:
        given = {TARGET: self._target.plain_name, **instance.axes}
        lets = {
            name: self._scope.symbols[name].term.given_all(given) for name in sorted(self.kernel.let_names)
        }
        chosen = (
            flags for when, flags in self._scope.instance_flags if settled(when.given_all(given), self.kernel)
        )
        return Placement(
            self._target,
            {name: term.value for name, term in lets.items() if term.op == "constant"},
            tuple(flag for flags in chosen for flag in flags),
        )

    def _label_choices(self, values: Row) -> str:
        suffixes = list(map(getitem, self._choice_suffixes, values))
        for place, usual in self._usually:
            if values[place] == values[usual]:
                suffixes[place] = ""
        return "".join(suffixes)

    def atoms(self, term: Term, expression: Expression, given: Given) -> Guard:
        if not term.names and not settled(term, self.kernel):
            cause = f"this guard holds for no call where {describe(given)}; leave those out with a rule"
            raise InputError(cause, expression.location)
        if (guard := as_guard(term, self._facts)) is None:
            cause = f"where {describe(given)}, this does not reduce to an `and` of {ATOM_FORMS}"
            raise InputError(f"{cause}\n  in: {expression.text}", expression.location)
        return guard

    def _find_guard(self, values: Row) -> Guard:
        given = dict(zip(self._guard_axes, values, strict=True))
        found = (self.atoms(term.given_all(given), expression, given) for _, expression, term in self.guards)
        return simplest(tuple(atom for guard in found for atom in guard))

    def _find_preferences(self, values: Row) -> tuple[tuple[Preference, ...], bool]:
        given = dict(zip(self._default_axes, values, strict=True))
        found, count = [], len(self._defaults)
        for rank, (is_default, prefer) in enumerate(self._defaults):
            if not settled(is_default.given_all(given), self.kernel):
                continue
            expression = self.kernel.defaults[rank].prefer if self.kernel.defaults else None
            if (term := prefer.given_all(given)) is not FALSE:
                found.append(Preference(rank, self.atoms(term, expression, given) if expression else ()))
            found.append(Preference(count + rank, ()))
        found.sort()
        last = next((index for index, place in enumerate(found) if not place.guard), 0)
        return (tuple(found[: last + 1]), True) if found else ((Preference(2 * count, ()),), False)

    def named(self, name: str) -> Instance | None:
        """The instance of this name, if the blueprint allows one on this target."""
        if not name.startswith(self.kernel.name):
            return None
        rows = self._spellings(name.removeprefix(self.kernel.name), (), self.valid)
        return next((instance for instance in self.make(rows) if instance.name == name), None)

    def _spellings(self, rest: str, row: Row, condition: Term) -> Iterator[Row]:
        if len(row) == len(self.kernel.axes):
            yield from [row] if not rest and condition is terms.TRUE else []
            return
        axis = self.kernel.axes[len(row)]
        for value, suffix in _suffixes(axis).items():
            spellings = [s for s in {suffix, "" if axis.usually else suffix} if rest.startswith(s)]
            if spellings and (value is not None or axis.optional):
                after = condition.given(axis.name, value)
                for spelling in spellings if after is not FALSE else ():
                    yield from self._spellings(rest.removeprefix(spelling), (*row, value), after)


@cache
def instance_maker(blueprint: Blueprint, kernel: Kernel, target: Target) -> InstanceMaker:
    return InstanceMaker(blueprint, kernel, target)
