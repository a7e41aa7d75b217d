"""A library config's subsets as conditions on a kernel's axes."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from kernelmill.blueprint.model import Blueprint, Expression, Kernel, Target
from kernelmill.blueprint.scope import kernel_scope
from kernelmill.blueprint.symbols import TARGET, has_value
from kernelmill.blueprint.terms import TRUE, Term, all_of, any_of, constant, unless_absent
from kernelmill.errors import Location
from kernelmill.space.config.filters import kernel_symbols, read_filter
from kernelmill.space.config.model import Subset


class Clause(NamedTuple):
    """One thing that a subset asks of an instance, and the line that asks it."""

    key: Literal["kernels", "traits", "where", "choices", "request"]
    axis: str | None
    location: Location
    term: Term


def _choice_clauses(blueprint: Blueprint, kernel: Kernel, subset: Subset) -> list[Clause]:
    scope = kernel_scope(blueprint, kernel)
    location = subset.choices_location or subset.location
    if subset.choices == "all":
        return []
    named = subset.choices if isinstance(subset.choices, dict) else {}
    own = [
        a for a in kernel.choices if a.name in named and not set(named[a.name].values).isdisjoint(a.values)
    ]
    if not own:
        return [Clause("choices", None, location, any_of(scope.defaults))]
    usual = all_of(scope.as_usual(axis) for axis in kernel.choices if axis not in own)
    return [Clause("choices", None, location, usual)] + [
        Clause(
            "choices", a.name, named[a.name].location, unless_absent(has_value(a, named[a.name].values), True)
        )
        for a in own
    ]


def clauses(blueprint: Blueprint, kernel: Kernel, target: Target, subset: Subset) -> list[Clause]:
    found = []
    if subset.kernels:
        found.append(
            Clause("kernels", None, subset.kernels.location, constant(kernel.name in subset.kernels.values))
        )
    for axis in kernel.traits:
        if allowed := subset.traits.get(axis.name):
            found.append(Clause("traits", axis.name, allowed.location, has_value(axis, allowed.values)))
    found += [
        Clause("where", None, e.location, filters(blueprint, kernel, target, [e])) for e in subset.where
    ]
    found += _choice_clauses(blueprint, kernel, subset)
    named = {*subset.requested, *subset.traits, *(subset.choices if isinstance(subset.choices, dict) else ())}
    found += [
        Clause("request", axis.name, subset.location, unless_absent(has_value(axis, axis.standard), True))
        for axis in kernel.axes
        if axis.on_request and axis.name not in named
    ]
    here = [clause._replace(term=clause.term.given(TARGET, target.plain_name)) for clause in found]
    return [clause for clause in here if clause.term is not TRUE]


def in_subsets(blueprint: Blueprint, kernel: Kernel, target: Target, subsets: Iterable[Subset]) -> Term:
    return any_of(all_of(c.term for c in clauses(blueprint, kernel, target, subset)) for subset in subsets)


def filters(blueprint: Blueprint, kernel: Kernel, target: Target, expressions: Iterable[Expression]) -> Term:
    symbols = kernel_symbols(blueprint, kernel)
    return all_of(read_filter(expression, symbols) for expression in expressions).given(
        TARGET, target.plain_name
    )
