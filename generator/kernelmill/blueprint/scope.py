"""A blueprint's expressions as checked terms, for one kernel or for the operator's calls."""

from collections.abc import Mapping, Sequence
from functools import cache

from kernelmill.blueprint import terms
from kernelmill.blueprint.expression import Reader, Symbol
from kernelmill.blueprint.model import ELEMENT_BYTES, Axis, Blueprint, Default, Expression, Kernel, Value
from kernelmill.blueprint.symbols import TARGET, axis_symbols, fact_symbols, has_value, target_symbol
from kernelmill.blueprint.terms import FALSE, TRUE, Term, all_of, any_of, apply, constant, unless_absent
from kernelmill.errors import InputError


class CallScope:
    """Conditions on a call: its keyed traits and, where a caller allows them, its facts."""

    def __init__(self, blueprint: Blueprint) -> None:
        self.symbols = axis_symbols(blueprint.keyed) | {TARGET: target_symbol(blueprint.targets)}
        self.rules = {rule: self._condition(rule.require) for rule in blueprint.calls}
        self.routes = [self._condition(route.when) for route in blueprint.routes]

    def _condition(self, expression: Expression | None) -> Term:
        return Reader(expression, self.symbols).condition() if expression else TRUE


class KernelScope:
    def __init__(self, blueprint: Blueprint, kernel: Kernel) -> None:
        self.blueprint, self.kernel = blueprint, kernel
        self._axes = axis_symbols(kernel.axes)
        self.symbols = self._axes | fact_symbols(blueprint.facts)
        self.symbols[TARGET] = target_symbol(blueprint.targets)
        for name, expression in kernel.lets.items():
            if name in self.symbols:
                raise InputError(f"'{name}' is already an axis or a fact; rename it", expression.location)
            self.symbols[name] = Reader(expression, self.symbols).value()
        # Which combinations exist at all, before any rule.
        self.combinations = all_of(self._exists(axis) for axis in kernel.choices)
        self.rules = {rule: unless_absent(self._on_axes(rule.require), True) for rule in kernel.rules}
        self.guards = self._guards()
        self.defaults = [self._is_default(default) for default in kernel.defaults] or [TRUE]
        self.prefers = [self._on_call(default.prefer) for default in kernel.defaults] or [TRUE]

    def _on_call(self, expression: Expression | None) -> Term:
        return unless_absent(Reader(expression, self.symbols).condition(), True) if expression else TRUE

    def _on_axes(self, expression: Expression | None, extra: Mapping[str, Symbol] | None = None) -> Term:
        if expression is None:
            return TRUE
        reader = Reader(expression, {**self.symbols, **(extra or {})})
        term = reader.condition()
        if facts := sorted(term.names & self.blueprint.facts.keys()):
            raise reader.error(f"{facts[0]} is a fact of a call, which only a guard can test")
        return term

    def _guards(self) -> list[tuple[str, Expression, Term]]:
        guards = [(name, guard, self._on_call(guard)) for name, guard in self.kernel.guards.items()]
        for axis in self.kernel.axes:
            if axis.guard:
                term = any_of([terms.negation(self.present(axis)), self._on_call(axis.guard)])
                guards.append((axis.name, axis.guard, term))
        return guards

    def present(self, axis: Axis) -> Term:
        return unless_absent(has_value(axis, axis.values), False) if axis.when else TRUE

    def _exists(self, axis: Axis) -> Term:
        when = unless_absent(self._on_axes(axis.when), False)
        conditions = [apply("==", [self.present(axis), when])]
        if axis.kind == "warp_gemm":
            a, b = (_operand(expression, self._axes) for expression in (axis.a, axis.b))
            names = {**self.symbols[axis.name].fields, "a": a, "b": b}
            drawn = [
                self._on_target(axis, a.term, b.term),
                unless_absent(self._on_axes(axis.where, names), True),
            ]
            conditions.append(any_of([terms.negation(self.present(axis)), all_of(drawn)]))
        return unless_absent(all_of(conditions), True)

    def _on_target(self, axis: Axis, a: Term, b: Term) -> Term:
        """Whether the target has the axis's warp GEMM for operands of types a and b."""
        entries: dict[tuple[str, str], dict[str, list[Value]]] = {}
        for target in self.blueprint.targets.values():
            for name, entry in axis.warp_gemms.items():
                for pair in entry.operands_on(target):
                    entries.setdefault(pair, {}).setdefault(target.name, []).append(name)
        found = []
        for pair, names in entries.items():
            on_target = terms.lookup(TARGET, {t: tuple(names.get(t, ())) for t in self.blueprint.targets})
            types = [apply("==", [a, constant(pair[0])]), apply("==", [b, constant(pair[1])])]
            found.append(all_of([*types, apply("in", [self.symbols[axis.name].term, on_target])]))
        return any_of(found)

    def as_usual(self, axis: Axis) -> Term:
        """Whether a choice has the value of the one that it `usually` follows."""
        if axis.usually is None:
            return TRUE
        return unless_absent(
            apply("==", [self.symbols[axis.name].term, self.symbols[axis.usually].term]), True
        )

    def _is_default(self, default: Default) -> Term:
        when = unless_absent(self._on_axes(default.when), False)
        conditions = [when]
        for axis in self.kernel.choices:
            if axis.name in default.use:
                conditions.append(unless_absent(has_value(axis, [default.use[axis.name]]), True))
            elif axis.usually:
                conditions.append(self.as_usual(axis))
            elif len(axis.values) > 1 and not self._may_be_absent(axis, default):
                raise InputError(f"this default gives no value for '{axis.name}'", default.location)
            else:
                conditions.append(unless_absent(has_value(axis, axis.values[:1]), True))
        return all_of(conditions)

    def _may_be_absent(self, axis: Axis, default: Default) -> bool:
        when = unless_absent(self._on_axes(axis.when), False).given_all(default.use)
        return when is FALSE or bool(when.names)


def _operand(expression: Expression | None, symbols: Mapping[str, Symbol]) -> Symbol:
    assert expression is not None
    if expression.text in ELEMENT_BYTES:
        return Symbol(constant(expression.text), "word")
    reader = Reader(expression, symbols)
    symbol = reader.value()
    if symbol.type != "word" or not set(symbol.values) <= ELEMENT_BYTES.keys():
        raise reader.error(f"an operand must be an element type: {', '.join(ELEMENT_BYTES)}")
    return symbol


@cache
def call_scope(blueprint: Blueprint) -> CallScope:
    return CallScope(blueprint)


@cache
def kernel_scope(blueprint: Blueprint, kernel: Kernel) -> KernelScope:
    return KernelScope(blueprint, kernel)


@cache
def _operand_terms(kernel: Kernel, axis: str) -> tuple[Term, Term]:
    symbols = axis_symbols(kernel.axes)
    return _operand(kernel.axis(axis).a, symbols).term, _operand(kernel.axis(axis).b, symbols).term


def operand_types(kernel: Kernel, axis: str, values: Sequence[Value | None]) -> tuple[str, str]:
    a, b = _operand_terms(kernel, axis)
    given = {name: values[kernel.positions[name]] for name in a.names | b.names}
    return a.given_all(given).value, b.given_all(given).value
