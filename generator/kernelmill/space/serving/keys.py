"""A call's keyed traits as a mixed-radix key, and the routes that each key may take."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import product

from kernelmill.blueprint.model import Axis, Blueprint, Target, Value
from kernelmill.blueprint.scope import call_scope
from kernelmill.blueprint.symbols import TARGET
from kernelmill.blueprint.terms import TRUE, Term, all_of
from kernelmill.errors import InputError
from kernelmill.space.model import Call

MAX_KEYS = 2**20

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


def ceilings_by_key(keyed: Sequence[Axis]) -> list[Ceilings]:
    """A `fits` trait's value bounds its facts."""
    ceilings: list[Ceilings] = [()]
    for axis in keyed:
        own = [tuple((fact, int(value)) for fact in axis.fits) for value in axis.values]
        ceilings = [earlier + more for earlier in ceilings for more in own]
    return ceilings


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
    demands(keyed)
    left = [term]
    for axis in keyed:
        after = {state: [state.given(axis.name, value) for value in axis.values] for state in set(left)}
        left = [result for state in left for result in after[state]]
    return left


@cache
def routes_by_key(blueprint: Blueprint, target: Target) -> list[tuple[int, ...]]:
    scope = call_scope(blueprint)
    conditions = [
        all_of([*scope.rules.values(), when]).given(TARGET, target.plain_name) for when in scope.routes
    ]
    columns = list(zip(*(by_key(blueprint.keyed, condition) for condition in conditions), strict=True))
    routes = {column: tuple(i for i, open_ in enumerate(column) if open_ is TRUE) for column in set(columns)}
    return [routes[column] for column in columns]
