"""`--only` and a config's `where`: one expression for kernels whose axes differ."""

import ast
from collections.abc import Iterable, Mapping
from dataclasses import replace

from kernelmill.blueprint import terms
from kernelmill.blueprint.expression import Reader, Symbol
from kernelmill.blueprint.model import Axis, Blueprint, Expression, Kernel
from kernelmill.blueprint.scope import call_scope, kernel_scope
from kernelmill.blueprint.terms import Term
from kernelmill.errors import InputError

Symbols = Mapping[str, Symbol]


def _word(word: str) -> Symbol:
    return Symbol(terms.constant(word), "word", (word,))


def kernel_symbols(blueprint: Blueprint, kernel: Kernel) -> Symbols:
    symbols = kernel_scope(blueprint, kernel).symbols
    on_axes = {name: s for name, s in symbols.items() if s.term.names.isdisjoint(blueprint.facts)}
    return on_axes | {"operator": _word(blueprint.operator), "kernel": _word(kernel.name)}


def call_symbols(blueprint: Blueprint) -> Symbols:
    return call_scope(blueprint).symbols | {"operator": _word(blueprint.operator)}


def _union(scopes: Iterable[Symbols]) -> dict[str, Symbol]:
    """Every name with every value that it has anywhere. The terms are placeholders."""
    by_name: dict[str, list[Symbol]] = {}
    for scope in scopes:
        for name, symbol in scope.items():
            by_name.setdefault(name, []).append(symbol)
    return {
        name: Symbol(
            terms.fact(name),
            found[0].type if len({symbol.type for symbol in found}) == 1 else "any",
            tuple(dict.fromkeys(v for s in found for v in s.values)) if all(s.values for s in found) else (),
            _union(symbol.fields for symbol in found),
        )
        for name, found in by_name.items()
    }


def _with_numbers(symbols: Symbols, axes: Iterable[Axis]) -> Symbols:
    """A blueprint's rule may name a number that its axis lacks, but in a filter that is a mistake."""
    numbers = (axis for axis in axes if symbols[axis.name].type == "number")
    return {**symbols, **{axis.name: replace(symbols[axis.name], values=axis.values) for axis in numbers}}


def check_filter(expression: Expression, blueprints: Iterable[Blueprint]) -> None:
    """Refuses a name or a value that no kernel of these operators has."""
    scopes = []
    for blueprint in blueprints:
        scopes.append(_with_numbers(call_symbols(blueprint), blueprint.keyed))
        scopes += [_with_numbers(kernel_symbols(blueprint, k), k.axes) for k in blueprint.kernels.values()]
    Reader(expression, _union(scopes)).condition()


def _unchecked(symbols: Symbols) -> Symbols:
    return {name: replace(s, values=(), fields=_unchecked(s.fields)) for name, s in symbols.items()}


def read_filter(expression: Expression, symbols: Symbols) -> Term:
    """A checked filter as a term. A condition on an axis that is lacking or absent excludes nothing."""
    reader = Reader(expression, _unchecked(symbols))

    def lacks(node: ast.AST) -> bool:
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id in symbols:
            return node.attr not in symbols[node.value.id].fields
        return isinstance(node, ast.Name) and node.id not in (*symbols, "true", "false", "min", "max")

    def read(node: ast.expr, lenient: bool) -> Term:
        if isinstance(node, ast.BoolOp):
            connect = terms.all_of if isinstance(node.op, ast.And) else terms.any_of
            return connect(read(part, lenient) for part in node.values)
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            return terms.negation(read(node.operand, not lenient))
        try:
            if not any(map(lacks, ast.walk(node))):
                return terms.unless_absent(reader.test(node, 0), lenient)
        except InputError:
            pass  # The axis of that name is of another kind here, so the one that is meant is lacking.
        return terms.constant(lenient)

    return read(reader.parse(), True)
