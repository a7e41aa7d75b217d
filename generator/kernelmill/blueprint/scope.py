"""A blueprint's expressions as checked terms, for one kernel or for the operator's calls."""

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from kernelmill.blueprint import terms
from kernelmill.blueprint.expression import MAX_DEPTH, Reader, Symbol, names_in
from kernelmill.blueprint.model import (
    ELEMENT_BYTES,
    PIPELINE,
    Axis,
    Blueprint,
    Cost,
    Default,
    Expression,
    Kernel,
    Pipeline,
    Value,
)
from kernelmill.blueprint.symbols import (
    COST_SYMBOLS,
    TARGET,
    axis_symbols,
    fact_symbols,
    has_value,
    target_symbol,
)
from kernelmill.blueprint.terms import FALSE, TRUE, Term, all_of, any_of, apply, constant, unless_absent
from kernelmill.errors import InputError

Symbols = Mapping[str, Symbol]


class CallScope:
    """Conditions on a call: its keyed traits and, where a caller allows them, its facts."""

    def __init__(self, blueprint: Blueprint) -> None:
        self.symbols = axis_symbols(blueprint.keyed) | {TARGET: target_symbol(blueprint.targets)}
        self.rules = {rule: self._condition(rule.require) for rule in blueprint.calls}
        self.routes = [self._condition(route.when) for route in blueprint.routes]

    def _condition(self, expression: Expression | None) -> Term:
        return Reader(expression, self.symbols).condition() if expression else TRUE


class KernelScope:
    """Each pipeline reads its expressions with its own names. The kernel's see those of all pipelines."""

    def __init__(self, blueprint: Blueprint, kernel: Kernel) -> None:
        self.blueprint, self.kernel = blueprint, kernel
        self._axes = axis_symbols(kernel.axes)
        common = self._axes | fact_symbols(blueprint.facts) | {TARGET: target_symbol(blueprint.targets)}
        common = _with_lets(common, kernel.lets)
        self._is = {name: has_value(kernel.axis(PIPELINE), [name]) for name in kernel.pipelines}
        self._names = {name: self._names_of(pipeline, common) for name, pipeline in kernel.pipelines.items()}
        self.symbols = common | self._pipeline_lets()
        # Which combinations exist at all, before any rule.
        self.combinations = all_of(
            self._within(pipeline, self._exists(axis, own, pipeline))
            for axis in kernel.choices
            for pipeline, own in self._forms(axis)
        )
        self.rules = {
            rule: self._within(rule.pipeline, unless_absent(self._on_axes(rule.require, rule.pipeline), True))
            for rule in kernel.rules
        }
        self.guards = self._guards()
        self.instance_flags = [
            (unless_absent(self._on_axes(when, None), False), flags)
            for when, flags in (kernel.host_function.instance_flags if kernel.host_function else ())
        ]
        self.defaults = [self._is_default(default) for default in kernel.defaults] or [TRUE]
        self.prefers = [self._on_call(d.prefer, self._pipeline_of(d)) for d in kernel.defaults] or [TRUE]
        self.costs = {key: _parts(c, self._names[key] if key else common) for key, c in kernel.costs.items()}

    def _names_of(self, pipeline: Pipeline, common: Symbols) -> Symbols:
        lacking = {axis.name for axis in self.kernel.choices} - {PIPELINE, *pipeline.choices}
        for name in lacking & pipeline.lets.keys():
            raise InputError(
                f"'{name}' is already an axis or a fact; rename it", pipeline.lets[name].location
            )
        return _with_lets({name: s for name, s in common.items() if name not in lacking}, pipeline.lets)

    def _pipeline_lets(self) -> dict[str, Symbol]:
        """Each has its pipeline's value, and is absent in a pipeline that does not define it."""
        lets: dict[str, Symbol] = {}
        for key, pipeline in self.kernel.pipelines.items():
            for name in pipeline.lets:
                own, otherwise = self._names[key][name], lets[name].term if name in lets else terms.ABSENT
                lets[name] = Symbol(apply("if", [self._is[key], own.term, otherwise]), own.type)
        return lets

    def _forms(self, axis: Axis) -> list[tuple[str | None, Axis | None]]:
        """A choice as each pipeline has it, or once for the whole kernel where they do not differ."""
        forms = {name: pipeline.choices.get(axis.name) for name, pipeline in self.kernel.pipelines.items()}
        if not any(forms.values()):
            return [(None, axis)]
        return list(forms.items()) if len(set(forms.values())) > 1 else [(None, next(iter(forms.values())))]

    def _within(self, pipeline: str | None, condition: Term) -> Term:
        """Keeps the parts of an `and` apart, since enumeration is quickest with small conditions."""
        if pipeline is None:
            return condition
        parts = condition.args if condition.op == "and" and not condition.optional else (condition,)
        return all_of(any_of([terms.negation(self._is[pipeline]), part]) for part in parts)

    def _pipeline_of(self, default: Default) -> str | None:
        return str(default.use[PIPELINE]) if self.kernel.pipelines and PIPELINE in default.use else None

    def _on_call(self, expression: Expression | None, pipeline: str | None) -> Term:
        symbols = self._names[pipeline] if pipeline else self.symbols
        return unless_absent(Reader(expression, symbols).condition(), True) if expression else TRUE

    def _on_axes(
        self, expression: Expression | None, pipeline: str | None, extra: Symbols | None = None
    ) -> Term:
        if expression is None:
            return TRUE
        reader = Reader(
            expression, {**(self._names[pipeline] if pipeline else self.symbols), **(extra or {})}
        )
        term = reader.condition()
        if facts := sorted(term.names & self.blueprint.facts.keys()):
            raise reader.error(f"{facts[0]} is a fact of a call, which only a guard can test")
        return term

    def _guards(self) -> list[tuple[str, Expression, Term]]:
        guards = [(name, guard, self._on_call(guard, None)) for name, guard in self.kernel.guards.items()]
        for key, pipeline in self.kernel.pipelines.items():
            guards += [(n, g, self._within(key, self._on_call(g, key))) for n, g in pipeline.guards.items()]
        for axis in self.kernel.axes:
            for owner, own in self._forms(axis):
                if own and own.guard:
                    term = any_of([terms.negation(self.present(axis)), self._on_call(own.guard, owner)])
                    guards.append((axis.name, own.guard, self._within(owner, term)))
        return guards

    def present(self, axis: Axis) -> Term:
        return unless_absent(has_value(axis, axis.values), False) if axis.optional else TRUE

    def _exists(self, axis: Axis, own: Axis | None, pipeline: str | None) -> Term:
        """`own` is the choice as the pipeline has it."""
        if own is None:
            return terms.negation(self.present(axis))
        when = unless_absent(self._on_axes(own.when, pipeline), False)
        conditions = [apply("==", [self.present(axis), when])]
        if len(own.values) < len(axis.values):
            conditions.append(unless_absent(has_value(axis, own.values), True))
        if axis.kind == "warp_gemm":
            a, b = (_operand(expression, self._axes) for expression in (axis.a, axis.b))
            names = {**self.symbols[axis.name].fields, "a": a, "b": b}
            drawn = [
                self._on_target(axis, a.term, b.term),
                unless_absent(self._on_axes(own.where, pipeline, names), True),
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
        pipeline = self._pipeline_of(default)
        conditions = [unless_absent(self._on_axes(default.when, pipeline), False)]
        for axis in self.kernel.choices:
            own = self.kernel.pipelines[pipeline].choices.get(axis.name) if pipeline else axis
            if axis.name in default.use:
                conditions.append(unless_absent(has_value(axis, [default.use[axis.name]]), True))
            elif own and axis.usually:
                conditions.append(self.as_usual(axis))
            elif own:
                if len(own.standard) > 1 and not self._may_be_left_out(own, default):
                    raise InputError(f"this default gives no value for '{axis.name}'", default.location)
                conditions.append(unless_absent(has_value(axis, (own.standard or own.values)[:1]), True))
        return all_of(conditions)

    def _may_be_left_out(self, axis: Axis, default: Default) -> bool:
        """A default cannot name a choice that may be absent, or that a later file added."""
        if (
            default.location.file != axis.location.file
            and Path(default.location.file) in self.blueprint.extended
        ):
            return True
        when = unless_absent(self._on_axes(axis.when, None), False).given_all(default.use)
        return when is FALSE or bool(when.names)


def _with_lets(symbols: Symbols, lets: Mapping[str, Expression]) -> dict[str, Symbol]:
    extended = dict(symbols)
    for name, expression in lets.items():
        if name in extended:
            raise InputError(f"'{name}' is already an axis, a fact or a let; rename it", expression.location)
        extended[name] = Reader(expression, extended).value()
    return extended


def _parts(cost: Cost, symbols: Symbols) -> dict[str, Term]:
    """A `let` is read when it is first used, so that a pipeline can replace any of its kernel's."""
    known = {name: symbol for name, symbol in {**COST_SYMBOLS, **symbols}.items() if name not in cost.lets}
    for name in sorted(cost.lets.keys() & symbols.keys()):
        raise InputError(f"'{name}' is already an axis, a fact or a let; rename it", cost.lets[name].location)

    def reader(expression: Expression, users: tuple[str, ...]) -> Reader:
        for name in sorted(names_in(expression) & cost.lets.keys()):
            if name in users or len(users) > MAX_DEPTH:
                cause = f"'{name}' depends on itself, or on a chain of more than {MAX_DEPTH} values"
                raise InputError(cause, expression.location)
            if name not in known:
                known[name] = reader(cost.lets[name], (*users, name)).value()
        return Reader(expression, known, fractions=True)

    readers = {name: reader(expression, ()) for name, expression in cost.parts.items()}
    return {name: each.number(each.parse(), 0) for name, each in readers.items()}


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
