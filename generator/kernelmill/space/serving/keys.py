"""A call's keyed traits as a mixed-radix key, and the routes that each key may take."""

import math
from collections.abc import Callable, Container, Hashable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, product
from typing import TypeVar

from kernelmill.blueprint.model import Axis, Blueprint, Target, Value
from kernelmill.blueprint.scope import call_scope
from kernelmill.blueprint.symbols import TARGET
from kernelmill.blueprint.terms import TRUE, Term, all_of
from kernelmill.errors import InputError
from kernelmill.space.model import Call

MAX_KEYS = 2**20

State = TypeVar("State", bound=Hashable)

Demand = tuple[Value, ...]  # a value for each keyed trait, of an operator or of a kernel
Ceilings = tuple[tuple[str, int], ...]  # facts, each with a value that it cannot exceed


def demands(keyed: Sequence[Axis]) -> Iterator[Demand]:
    """Every combination of demanded values, in the order of their keys."""
    if (count := math.prod(len(axis.values) for axis in keyed)) > MAX_KEYS:
        cause = f"the keyed traits make {count:,} kinds of call, and a dispatch table holds {MAX_KEYS:,}"
        raise InputError(f"{cause}; give some a guard, or make them choices", keyed[0].location)
    return product(*(axis.values for axis in keyed))


def key_of(keyed: Sequence[Axis], traits: Mapping[str, Value]) -> int:
    key = 0
    for axis in keyed:
        key = key * len(axis.values) + axis.values.index(traits[axis.name])
    return key


def fitting_value(axis: Axis, facts: Mapping[str, int]) -> Value | None:
    return next((v for v in axis.values if all(facts[fact] <= int(v) for fact in axis.fits)), None)


def fold_by_key(
    keyed: Sequence[Axis], start: State, step: Callable[[State, Axis, Value], State]
) -> list[State]:
    """For each key, what `step` makes of `start` with each trait's value in turn. Few of those may differ."""
    demands(keyed)

    @cache
    def after(done: int, state: State) -> list[State]:
        if done == len(keyed):
            return [state]
        axis = keyed[done]
        return list(chain.from_iterable(after(done + 1, step(state, axis, value)) for value in axis.values))

    states = after(0, start)
    after.cache_clear()
    return states


def keys_with(keyed: Sequence[Axis], allowed: Sequence[Container[Value]]) -> list[int]:
    """The keys in which each trait has one of its allowed values."""
    keys = [0]
    for axis, values in zip(keyed, allowed, strict=True):
        digits = [digit for digit, value in enumerate(axis.values) if value in values]
        keys = [key * len(axis.values) + digit for key in keys for digit in digits]
    return keys


def ceilings_by_key(keyed: Sequence[Axis]) -> list[Ceilings]:
    """A `fits` trait's value bounds its facts."""
    none: Ceilings = ()
    return fold_by_key(keyed, none, lambda earlier, axis, v: (*earlier, *((f, int(v)) for f in axis.fits)))


def demanded(blueprint: Blueprint, call: Call) -> dict[str, Value] | None:
    """The call's value of each keyed trait; None if its facts are more than a trait's values fit."""
    traits = {}
    for axis in blueprint.keyed:
        if (value := fitting_value(axis, call.facts) if axis.fits else call.traits[axis.name]) is None:
            return None
        traits[axis.name] = value
    return traits


def by_key(keyed: Sequence[Axis], term: Term) -> list[Term]:
    """What is left of a condition for each key."""
    return fold_by_key(keyed, term, lambda left, axis, value: left.given(axis.name, value))


@cache
def routes_by_key(blueprint: Blueprint, target: Target) -> list[tuple[int, ...]]:
    scope = call_scope(blueprint)
    conditions = tuple(
        all_of([*scope.rules.values(), when]).given(TARGET, target.plain_name) for when in scope.routes
    )
    columns = fold_by_key(
        blueprint.keyed, conditions, lambda left, axis, value: tuple(c.given(axis.name, value) for c in left)
    )
    routes = {column: tuple(i for i, open_ in enumerate(column) if open_ is TRUE) for column in set(columns)}
    return [routes[column] for column in columns]
