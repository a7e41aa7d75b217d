"""Expressions as shared, immutable terms that simplify as their axes get values.

Equal terms are one object. So a rule with some axes filled in is a cheap dictionary key, which is what
lets enumeration treat alike all the combinations that leave the same condition to meet.
"""

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from kernelmill.blueprint.model import LARGEST_FACT, Value

_ASSOCIATIVE: dict[str, Callable[[list[Any]], Any]] = {"+": sum, "*": math.prod, "min": min, "max": max}
_OTHERS: dict[str, Callable[..., Any]] = {
    "//": operator.floordiv,
    "%": operator.mod,
    "/": operator.truediv,
    "ceil": math.ceil,
    "floor": math.floor,
    "==": operator.eq,
    "<=": operator.le,
    "<": operator.lt,
    "not": operator.not_,
    "in": lambda item, items: item in items,
}
_FINAL = ("constant", "absent", "undefined")


class Term:
    """`op` applied to `args`. `value` is a constant's value, a fact's name or a lookup's table."""

    __slots__ = ("_results", "args", "depth", "names", "op", "optional", "size", "value")

    def __init__(self, op: str, args: tuple["Term", ...] = (), value: Any = None) -> None:
        self.op, self.args, self.value = op, args, value
        self.names: frozenset[str] = frozenset()  # the axes and facts still without a value
        self.optional = op == "absent"  # whether it may turn out to need an absent axis
        self.size = self.depth = 1
        for arg in args:
            if not arg.names <= self.names:
                self.names = self.names | arg.names if self.names else arg.names
            self.optional |= arg.optional and op != "unless_absent"
            self.size += arg.size
            self.depth = max(self.depth, arg.depth + 1)
        self._results: dict[tuple[str, Any], Term] = {}

    def given(self, name: str, value: Value | None) -> "Term":
        """This term with one axis or fact filled in. None stands for an absent axis."""
        if name not in self.names:
            return self
        if (result := self._results.get((name, value))) is None:
            if self.op == "lookup":
                result = ABSENT if value is None else constant(self.value[value])
            elif self.op == "fact":
                result = constant(value)
            else:
                result = apply(self.op, [arg.given(name, value) for arg in self.args], self.value)
            self._results[name, value] = result
        return result

    def given_all(self, values: Mapping[str, Value | None]) -> "Term":
        term = self
        for name, value in values.items():
            if name in term.names:
                term = term.given(name, value)
        return term


_terms: dict[tuple[Any, ...], Term] = {}


def _shared(op: str, args: tuple[Term, ...] = (), value: Any = None) -> Term:
    key = (op, args, value, type(value))
    return _terms.get(key) or _terms.setdefault(key, Term(op, args, value))


def constant(value: Any) -> Term:
    return _shared("constant", (), value)


TRUE, FALSE, ABSENT = constant(True), constant(False), Term("absent")


def lookup(axis: str, table: Mapping[Any, Any], optional: bool = False) -> Term:
    """What `table` holds for the axis's value: the value itself, a field, or the result of a test."""
    term = Term("lookup", (), table)
    term.names, term.optional = frozenset([axis]), optional
    return term


def fact(name: str) -> Term:
    term = _shared("fact", (), name)
    term.names = frozenset([name])
    return term


def all_of(terms: Iterable[Term]) -> Term:
    return apply("and", list(terms))


def any_of(terms: Iterable[Term]) -> Term:
    return apply("or", list(terms))


def negation(term: Term) -> Term:
    return term.args[0] if term.op == "not" else apply("not", [term])


def unless_absent(term: Term, fallback: bool) -> Term:
    return apply("unless_absent", [term], fallback)


def apply(op: str, args: list[Term], value: Any = None) -> Term:
    """The simplest term for `op(*args)`. A division's `value` is the expression to blame for a zero."""
    if op in ("and", "or"):
        return _connect(op, args)
    if op == "unless_absent":
        if args[0] is ABSENT:
            return constant(value)
        return _shared(op, tuple(args), value) if args[0].optional else args[0]
    if op == "if" and args[0].op == "constant":
        return args[1] if args[0].value else args[2]
    for arg in args[:1] if op == "if" else args:
        if arg.op in ("absent", "undefined"):
            return arg
    if op in _ASSOCIATIVE:
        return _gather(op, args)
    if op == "if" or any(arg.op != "constant" for arg in args):
        return _shared(op, tuple(args), value)
    if op in ("//", "%", "/") and args[1].value == 0:
        return _shared("undefined", (), value)
    result = _OTHERS[op](*(arg.value for arg in args))
    return _shared("undefined") if op == "/" and abs(result) > LARGEST_FACT else constant(result)


def _flatten(op: str, args: list[Term]) -> list[Term]:
    return [part for arg in args for part in (arg.args if arg.op == op else (arg,))]


def _gather(op: str, args: list[Term]) -> Term:
    """Folds all the constants into one, so that `1 + 2 + x` and `2 + 1 + x` are the same term."""
    parts = _flatten(op, args)
    rest = [part for part in parts if part.op != "constant"]
    if len(rest) < len(parts):
        folded = _ASSOCIATIVE[op]([part.value for part in parts if part.op == "constant"])
        if abs(folded) > LARGEST_FACT:
            return _shared("undefined")
        rest.append(constant(folded))
    return rest[0] if len(rest) == 1 else _shared(op, tuple(rest))


def _connect(op: str, args: list[Term]) -> Term:
    """`and` and `or` read left to right: an absent axis counts only if the reading gets that far."""
    neutral, deciding = (TRUE, FALSE) if op == "and" else (FALSE, TRUE)
    kept: dict[Term, None] = {}
    for part in _flatten(op, args):
        if part is deciding and not any(earlier.optional for earlier in kept):
            return deciding
        if part is not neutral:
            kept[part] = None
        if part is deciding or part is ABSENT:
            break
    if len(kept) == 1 or all(part.op in _FINAL for part in kept):
        return next(iter(kept), neutral)
    return _shared(op, tuple(kept))
