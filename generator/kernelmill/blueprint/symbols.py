"""The names that expressions can use: axes with their fields, facts and the target."""

from collections.abc import Iterable, Mapping
from typing import Any

from kernelmill.blueprint import terms
from kernelmill.blueprint.expression import Symbol, type_of
from kernelmill.blueprint.model import Axis, Fact, Target
from kernelmill.blueprint.terms import Term

TARGET = "target"  # in terms, an axis whose values are the targets' names
# In a cost's terms these are facts. The dots keep them apart from a blueprint's own.
COMPUTE_UNITS, OCCUPANCY = ".compute_units", ".occupancy"
COST_SYMBOLS = {name[1:]: Symbol(terms.fact(name), "number") for name in (COMPUTE_UNITS, OCCUPANCY)}


def _table_symbol(axis: str, table: Mapping[Any, Any], optional: bool) -> Symbol:
    kind = type_of(next(iter(table.values())))
    words = tuple(dict.fromkeys(table.values())) if kind == "word" else ()
    return Symbol(terms.lookup(axis, table, optional), kind, words)


def has_value(axis: Axis, values: Iterable[object]) -> Term:
    """Whether the axis has one of these values. It is absent where the axis is."""
    wanted = set(values)
    return terms.lookup(axis.name, {value: value in wanted for value in axis.values}, axis.optional)


def _field_symbol(axis: Axis, name: str, axes: Mapping[str, Axis]) -> Symbol:
    table = {value: record[name] for value, record in axis.records.items()}
    symbol = _table_symbol(axis.name, table, axis.optional)
    traits = [axes[word] for word in symbol.values if isinstance(word, str) and word in axes]
    if axis.kind != "record" or not traits:
        return symbol
    term = symbol.term
    for trait in traits:
        names_trait = has_value(axis, [value for value in table if table[value] == trait.name])
        term = terms.apply("if", [names_trait, terms.lookup(trait.name, {v: v for v in trait.values}), term])
    return Symbol(term, "word")


def axis_symbols(axes: Iterable[Axis]) -> dict[str, Symbol]:
    by_name = {axis.name: axis for axis in axes}
    symbols = {}
    for axis in by_name.values():
        own = _table_symbol(axis.name, {value: value for value in axis.values}, axis.optional)
        fields = {name: _field_symbol(axis, name, by_name) for name in next(iter(axis.records.values()), ())}
        symbols[axis.name] = Symbol(own.term, own.type, own.values, fields)
    return symbols


def fact_symbols(facts: Mapping[str, Fact]) -> dict[str, Symbol]:
    return {name: Symbol(terms.fact(name), "number") for name in facts}


def target_fields(target: Target) -> dict[str, Any]:
    """What follows `target.` in an expression or a template."""
    plain = {name: value for name, value in vars(target).items() if not isinstance(value, dict)}
    return plain | {"emulated": target.emulated, "gpu": target.gpu} | target.features


def target_symbol(targets: Mapping[str, Target]) -> Symbol:
    facts = {key: target_fields(target) for key, target in targets.items()}
    fields = {
        name: _table_symbol(TARGET, {key: facts[key][name] for key in targets}, False)
        for name in next(iter(facts.values()))
    }
    return Symbol(fields["name"].term, "word", fields["name"].values, fields)
