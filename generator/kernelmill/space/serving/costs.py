"""A cost as plain arithmetic, which the host code and Python both carry out step by step.

Whatever a cost needs of an instance and the target is worked out beforehand, into the instance's numbers.
So the host code is the same for every library, and sees no word, record or rule.
"""

import math
import operator
from collections.abc import Callable, Mapping
from functools import cache, reduce
from typing import NamedTuple

from kernelmill.blueprint.model import Blueprint, Kernel, Target
from kernelmill.blueprint.scope import kernel_scope
from kernelmill.blueprint.symbols import COMPUTE_UNITS, OCCUPANCY, TARGET
from kernelmill.blueprint.terms import Term, apply, constant
from kernelmill.errors import InputError
from kernelmill.space.model import Call, Instance, OperatorSpace, Row

# As in runtime/cost.h.
_OPERATIONS: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "*": operator.mul,
    "/": lambda a, b: a / b if b else a * math.inf,
    "min": min,
    "max": max,
    "ceil": lambda a: float(math.ceil(a)) if math.isfinite(a) else a,
    "floor": lambda a: float(math.floor(a)) if math.isfinite(a) else a,
    "==": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    "not": operator.not_,
    "and": lambda a, b: bool(a and b),
    "or": lambda a, b: bool(a or b),
    "if": lambda test, then, otherwise: then if test else otherwise,
}


class Step(NamedTuple):
    """An operation on the results of earlier steps, or one that reads the `fact` or `number` at an index."""

    op: str
    args: tuple[int, ...]


class Formula:
    def __init__(self, blueprint: Blueprint, kernel: Kernel, pipeline: str | None) -> None:
        self._facts = list(blueprint.facts)
        self._location = next(iter(kernel.costs[pipeline].parts.values())).location
        self._steps: dict[Step, int] = {}
        self._numbers: dict[Term, int] = {}
        self._result, self._numbers_for = cache(self._add), cache(self._find_numbers)
        terms = kernel_scope(blueprint, kernel).costs[pipeline]
        self.parts = {name: self._result(term) for name, term in terms.items()}  # the step that gives each
        self.steps, self.number_count = list(self._steps), len(self._numbers)
        self._axes = [axis for axis in kernel.positions if any(axis in term.names for term in self._numbers)]
        self._uses_occupancy = any(OCCUPANCY in term.names for term in self._numbers)

    def _step(self, op: str, *args: int) -> int:
        return self._steps.setdefault(Step(op, args), len(self._steps))

    def _is_fixed(self, term: Term) -> bool:
        return term.names.isdisjoint([COMPUTE_UNITS, *self._facts])

    def _add(self, term: Term) -> int:
        op, args = term.op, list(term.args)
        if self._is_fixed(term):
            return self._step("number", self._numbers.setdefault(term, len(self._numbers)))
        if op == "fact":
            is_own = term.value != COMPUTE_UNITS
            return (
                self._step("fact", self._facts.index(term.value)) if is_own else self._step("compute_units")
            )
        if op == "//":
            return self._result(apply("floor", [apply("/", args)]))
        if op == "%":
            whole = apply("*", [apply("//", args), args[1], constant(-1)])
            return self._result(apply("+", [args[0], whole]))
        if op in ("+", "*", "min", "max", "and", "or"):
            fixed, varying = (
                [a for a in args if self._is_fixed(a)],
                [a for a in args if not self._is_fixed(a)],
            )
            results = map(self._result, varying + ([apply(op, fixed)] if fixed else []))
            return reduce(lambda a, b: self._step(op, a, b), results)
        if op not in _OPERATIONS:
            raise InputError("a cost can look for a fact only in a list that is written out", self._location)
        return self._step(op, *map(self._result, args))

    def numbers(self, instance: Instance, target: Target, occupancy: int) -> tuple[float, ...]:
        values = tuple([instance[axis] for axis in self._axes])
        return self._numbers_for(target.plain_name, occupancy if self._uses_occupancy else 0, values)

    def _find_numbers(self, target: str, occupancy: int, values: Row) -> tuple[float, ...]:
        """An absent axis counts as 0. A division by zero may lie in a branch that no call takes."""
        given = {TARGET: target, OCCUPANCY: occupancy, **dict(zip(self._axes, values, strict=True))}
        found = [term.given_all(given) for term in self._numbers]
        if any(term.op == "constant" and isinstance(term.value, str | tuple) for term in found):
            raise InputError(
                "in a cost, a condition on facts can choose only between numbers", self._location
            )
        return tuple(
            float(term.value) if term.op == "constant" else math.inf if term.op == "undefined" else 0.0
            for term in found
        )


@cache
def formulas(blueprint: Blueprint) -> dict[tuple[str, str | None], Formula]:
    """By kernel and pipeline."""
    kernels = blueprint.kernels.values()
    return {(k.name, pipeline): Formula(blueprint, k, pipeline) for k in kernels for pipeline in k.costs}


def formula_of(blueprint: Blueprint, instance: Instance) -> Formula | None:
    pipeline = instance.pipeline
    return formulas(blueprint).get((instance.kernel.name, pipeline.name if pipeline else None))


def cost_parts(space: OperatorSpace, instance: Instance, call: Call, occupancy: int = 0) -> dict[str, float]:
    """Empty for a kernel without a cost. An instance that is not compiled yet has an occupancy of 1."""
    if (formula := formula_of(space.blueprint, instance)) is None:
        return {}
    numbers = formula.numbers(instance, space.target, occupancy or instance.occupancy or 1)
    facts = list(space.blueprint.facts)
    results: list[float] = []
    for op, args in formula.steps:
        if op == "number":
            results.append(numbers[args[0]])
        elif op == "fact":
            results.append(float(call.facts[facts[args[0]]]))
        elif op == "compute_units":
            results.append(float(call.compute_units or space.target.usual_compute_units))
        else:
            results.append(float(_OPERATIONS[op](*[results[arg] for arg in args])))
    return {name: results[step] for name, step in formula.parts.items()}


def total(parts: Mapping[str, float], factors: Mapping[str, float]) -> float:
    """What is no number is dearer than any."""
    cost = reduce(operator.add, (factors.get(name, 1.0) * part for name, part in parts.items()), 0.0)
    return math.inf if math.isnan(cost) else cost
