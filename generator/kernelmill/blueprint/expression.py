"""The expression language. Python's parser reads the text; nothing of it is ever compiled or run."""

import ast
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from kernelmill.blueprint import terms
from kernelmill.blueprint.model import LARGEST_FACT, Expression, Value
from kernelmill.blueprint.terms import Term, apply, constant, negation
from kernelmill.errors import InputError, did_you_mean, spell

MAX_LENGTH = 4000
MAX_DEPTH = 64
MAX_SIZE = 10_000  # with every `let` expanded

Type = Literal["boolean", "number", "word", "list", "any"]
_ARITHMETIC = {ast.Add: "+", ast.Sub: "+", ast.Mult: "*", ast.FloorDiv: "//", ast.Mod: "%"}
_ALLOWED = "expressions have + - * // %, comparisons, in, and, or, not, if-else, min and max"
_ALLOWED += "; a cost also has /, decimals, ceil and floor"


@dataclass(frozen=True)
class Symbol:
    """What a name or a part of an expression stands for."""

    term: Term
    type: Type
    values: tuple[Value, ...] = ()  # if given, comparing with any other literal is a mistake
    fields: Mapping[str, "Symbol"] = field(default_factory=dict)


def type_of(value: object) -> Type:
    if isinstance(value, int):
        return "boolean" if isinstance(value, bool) else "number"
    return "word" if isinstance(value, str) else "list"


def names_in(expression: Expression) -> set[str]:
    return {node.id for node in ast.walk(Reader(expression, {}).parse()) if isinstance(node, ast.Name)}


class Reader:
    """Checks one expression's names, types and literals, and turns it into a term."""

    def __init__(
        self, expression: Expression, symbols: Mapping[str, Symbol], fractions: bool = False
    ) -> None:
        self.expression, self.symbols, self.fractions = expression, symbols, fractions

    def condition(self) -> Term:
        return self.test(self.parse(), 0)

    def value(self) -> Symbol:
        return self.read(self.parse(), 0)

    def error(self, cause: str) -> InputError:
        text = " ".join(self.expression.text.split())
        return InputError(f"{cause}\n  in: {text[:200]}", self.expression.location)

    def parse(self) -> ast.expr:
        if len(self.expression.text) > MAX_LENGTH:
            raise self.error(f"an expression has at most {MAX_LENGTH} characters")
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(" ".join(self.expression.text.split()), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise self.error(f"not an expression; compare with ==, and quote words ({_ALLOWED})") from None

    def test(self, node: ast.expr, depth: int) -> Term:
        symbol = self.read(node, depth)
        if symbol.type in ("word", "list"):
            example = f", as in {ast.unparse(node)} == {symbol.values[0]!r}" if symbol.values else ""
            raise self.error(f"{ast.unparse(node)} is a {symbol.type}, not a condition; compare it{example}")
        return negation(apply("==", [symbol.term, constant(0)])) if symbol.type == "number" else symbol.term

    def number(self, node: ast.expr, depth: int) -> Term:
        symbol = self.read(node, depth)
        if symbol.type in ("word", "list"):
            fields = f"; its fields are {', '.join(symbol.fields)}" if symbol.fields else ""
            raise self.error(f"{ast.unparse(node)} is a {symbol.type}, not a number{fields}")
        return symbol.term

    def read(self, node: ast.expr, depth: int) -> Symbol:
        if depth <= MAX_DEPTH:
            symbol = self._read(node, depth + 1)
            if symbol.term.size <= MAX_SIZE and symbol.term.depth <= MAX_DEPTH:
                return symbol
        raise self.error(f"an expression has at most {MAX_SIZE:,} parts, nested {MAX_DEPTH} deep")

    def _read(self, node: ast.expr, depth: int) -> Symbol:
        match node:
            case ast.Constant(value=str() | int() as literal):
                if isinstance(literal, int) and literal > LARGEST_FACT:
                    raise self.error("a number must fit in 64 bits")
                return Symbol(constant(literal), type_of(literal))
            case ast.Constant(value=float(decimal)) if self.fractions and decimal <= LARGEST_FACT:
                return Symbol(constant(decimal), "number")
            case ast.BinOp(left=left, op=ast.Div(), right=right) if self.fractions:
                return Symbol(apply("/", [self.number(left, depth), self.number(right, depth)]), "number")
            case ast.Call(func=ast.Name(id="ceil" | "floor" as name), args=[part], keywords=[]) if (
                self.fractions
            ):
                return Symbol(apply(name, [self.number(part, depth)]), "number")
            case ast.Name(id="true" | "false" as word):
                return Symbol(constant(word == "true"), "boolean")
            case ast.Name(id=name):
                return self.name(name)
            case ast.Attribute(value=ast.Name(id=name), attr=attribute):
                return self.attribute(name, attribute)
            case ast.BoolOp(op=op, values=parts):
                connect = terms.all_of if isinstance(op, ast.And) else terms.any_of
                return Symbol(connect(self.test(part, depth) for part in parts), "boolean")
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return Symbol(negation(self.test(operand, depth)), "boolean")
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return Symbol(apply("*", [self.number(operand, depth), constant(-1)]), "number")
            case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _ARITHMETIC:
                right = ast.UnaryOp(ast.USub(), right) if isinstance(sign, ast.Sub) else right
                operands = [self.number(left, depth), self.number(right, depth)]
                return Symbol(apply(_ARITHMETIC[type(sign)], operands, self.expression), "number")
            case ast.Call(func=ast.Name(id="min" | "max" as name), args=[_, _, *_] as parts, keywords=[]):
                return Symbol(apply(name, [self.number(part, depth) for part in parts]), "number")
            case ast.IfExp(test=test, body=body, orelse=orelse):
                then, otherwise = self.read(body, depth), self.read(orelse, depth)
                self.check_alike(body, then, orelse, otherwise)
                term = apply("if", [self.test(test, depth), then.term, otherwise.term])
                return Symbol(term, then.type if then.type == otherwise.type else "number")
            case ast.Compare(left=left, ops=ops, comparators=rights):
                links = zip([left, *rights], ops, rights, strict=False)
                return Symbol(terms.all_of(self.compare(*link, depth) for link in links), "boolean")
        raise self.error(f"this is not allowed: {_ALLOWED}")

    def name(self, name: str) -> Symbol:
        if name in self.symbols:
            return self.symbols[name]
        if any(name in symbol.values for symbol in self.symbols.values()):
            raise self.error(f"unknown name '{name}'; a value is written in quotes: '{name}'")
        raise self.error(f"unknown name '{name}'{did_you_mean(name, self.symbols)}")

    def attribute(self, name: str, attribute: str) -> Symbol:
        fields = self.name(name).fields
        if attribute not in fields:
            raise self.error(f"{name} has no field '{attribute}'{did_you_mean(attribute, fields)}")
        return fields[attribute]

    def compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr, depth: int) -> Term:
        match op:
            case ast.Eq() | ast.NotEq():
                term = self.equal(left, right, depth)
            case ast.In() | ast.NotIn() if isinstance(right, ast.List | ast.Tuple | ast.Set):
                term = terms.any_of(self.equal(left, item, depth) for item in right.elts)
            case ast.In() | ast.NotIn() if (items := self.read(right, depth)).type in ("list", "any"):
                term = apply("in", [self.read(left, depth).term, items.term])
            case ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE():
                low, high = (left, right) if isinstance(op, ast.Lt | ast.LtE) else (right, left)
                sign = "<" if isinstance(op, ast.Lt | ast.Gt) else "<="
                term = apply(sign, [self.number(low, depth), self.number(high, depth)])
            case _:
                raise self.error("compare with ==, !=, <, <=, >, >=, or with `in` and a [list]")
        return negation(term) if isinstance(op, ast.NotEq | ast.NotIn) else term

    def equal(self, left: ast.expr, right: ast.expr, depth: int) -> Term:
        one, other = self.read(left, depth), self.read(right, depth)
        for node, symbol, literal in ((left, one, right), (right, other, left)):
            if symbol.values and isinstance(literal, ast.Constant) and literal.value not in symbol.values:
                if spell(literal.value) in map(spell, symbol.values):
                    raise self.error(f"write {spell(literal.value)} without quotes")
                hint = did_you_mean(literal.value, symbol.values)
                raise self.error(f"{ast.unparse(node)} has no value '{spell(literal.value)}'{hint}")
        self.check_alike(left, one, right, other)
        return apply("==", [one.term, other.term])

    def check_alike(self, left: ast.expr, one: Symbol, right: ast.expr, other: Symbol) -> None:
        types = {one.type, other.type}
        if len(types) == 2 and "any" not in types and types != {"boolean", "number"}:
            raise self.error(
                f"{ast.unparse(left)} is a {one.type}, but {ast.unparse(right)} is a {other.type}"
            )
