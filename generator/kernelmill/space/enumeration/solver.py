"""Counts and lists the combinations of axis values that meet a condition, without visiting the others.

Axes get values one at a time. Combinations that leave the same condition to meet share one state, so the
work follows the number of states, and the count is known before a single combination is built.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter
from typing import Any

from kernelmill.blueprint.model import Kernel, Value
from kernelmill.blueprint.terms import FALSE, TRUE, Term
from kernelmill.errors import InputError
from kernelmill.space.model import Row

MAX_STEPS = 600_000

Edges = dict[Term, list[tuple[Value | None, Term]]]


def picker(positions: Sequence[int]) -> Callable[[Sequence[Any]], tuple[Any, ...]]:
    """`itemgetter` that gives a tuple for any number of positions."""
    if len(positions) > 1:
        return itemgetter(*positions)
    return lambda row: tuple([row[position] for position in positions])


def conjuncts(term: Term) -> tuple[Term, ...]:
    return term.args if term.op == "and" else (term,)


def settled(term: Term, kernel: Kernel) -> bool:
    """The truth of a condition whose axes all have values."""
    if term.op == "undefined" and term.value:
        raise InputError(f"division by zero in {kernel.name}\n  in: {term.value.text}", term.value.location)
    if term.op == "undefined":
        raise InputError(f"an expression of {kernel.name} passes 64 bits", kernel.location)
    return bool(term.value)


class Solutions:
    """The rows of a kernel for which a condition on its axes holds."""

    def __init__(self, kernel: Kernel, condition: Term, max_steps: int = MAX_STEPS) -> None:
        self._kernel, self._start = kernel, condition
        self._values = {
            axis.name: (*axis.values, None) if axis.optional else axis.values for axis in kernel.axes
        }
        self._order = self._axis_order(conjuncts(condition))
        self._layers: list[Edges] = []
        self._steps_left = max_steps
        ways = {condition: 1}
        for name in self._order:
            ways = self._advance(ways, name)
        self.count = sum(count for state, count in ways.items() if settled(state, kernel))

    def _axis_order(self, conditions: Iterable[Term]) -> list[str]:
        """Settles the smallest part of the condition first. A settled part no longer tells states apart."""
        order: list[str] = []
        pending = [[name for name in self._values if name in term.names] for term in conditions]
        while pending := [names for names in ([n for n in ns if n not in order] for ns in pending) if names]:
            order += min(pending, key=lambda names: math.prod(len(self._values[name]) for name in names))
        # Rows are built from the last axis back, so the free axes go first, where they multiply last.
        return [name for name in self._values if name not in order] + order

    def _advance(self, ways: dict[Term, int], name: str) -> dict[Term, int]:
        values = self._values[name]
        self._steps_left -= len(values) * sum(1 + min(state.size, 1000) // 16 for state in ways)
        if self._steps_left < 0:
            raise InputError(
                f"the rules of {self._kernel.name} tie too many axes together to enumerate; "
                "narrow its axes, split a wide rule, or raise `max_instances` in the library config",
                self._kernel.location,
            )
        edges: Edges = {}
        reached: dict[Term, int] = {}
        for state, count in ways.items():
            edges[state] = [(v, after) for v in values if (after := state.given(name, v)) is not FALSE]
            for _, after in edges[state]:
                reached[after] = reached.get(after, 0) + count
        self._layers.append(edges)
        return reached

    def rows(self) -> list[Row]:
        tails: dict[Term, list[Row]] = {TRUE: [()]}
        for edges in reversed(self._layers):
            tails = {
                state: [(value, *tail) for value, after in steps for tail in tails.get(after, ())]
                for state, steps in edges.items()
            }
        in_kernel_order = picker([self._order.index(name) for name in self._values])
        return list(map(in_kernel_order, tails.get(self._start, [])))


class RowTest:
    """Tests single rows. Each part of the condition remembers its answers for the axes that it reads."""

    def __init__(self, kernel: Kernel, condition: Term) -> None:
        self._kernel = kernel
        self._parts: list[tuple[Term, Callable[[Row], Row], dict[Row, Term]]] = [
            (part, picker([kernel.positions[name] for name in sorted(part.names)]), {})
            for part in conjuncts(condition)
        ]

    def __call__(self, row: Row) -> bool:
        for part, pick, answers in self._parts:
            if (values := pick(row)) not in answers:
                answers[values] = part.given_all(dict(zip(sorted(part.names), values, strict=True)))
            if answers[values] is not TRUE:
                return False
        return True
