"""The expression language against Python's own arithmetic, and what it refuses."""

import random

import pytest

from kernelmill.blueprint import terms
from kernelmill.blueprint.expression import Reader, Symbol
from kernelmill.blueprint.model import Expression
from kernelmill.errors import InputError, Location

VALUES = range(-3, 8)
SYMBOLS = {name: Symbol(terms.lookup(name, {v: v for v in VALUES}, name == "c"), "number") for name in "abc"}


def read(text, symbols=SYMBOLS):
    return Reader(Expression(text, Location("file", 1)), symbols)


def number(rng, depth):
    if depth == 0:
        return rng.choice(["a", "b", "c", "2", "5"])
    x, y = number(rng, depth - 1), number(rng, rng.randrange(depth))
    forms = [f"({x} {sign} {y})" for sign in ("+", "-", "*", "//", "%")] + [f"min({x}, {y})", f"(-{x})"]
    return rng.choice([*forms, f"({x} if {condition(rng, depth - 1)} else {y})"])


def condition(rng, depth):
    if depth and rng.random() < 0.6:
        x, y = condition(rng, depth - 1), condition(rng, depth - 1)
        return rng.choice([f"({x} and {y})", f"({x} or {y})", f"(not {x})"])
    x, y = number(rng, depth), number(rng, 0)
    return rng.choice(
        [*(f"{x} {sign} {y}" for sign in ("<", "<=", "==", "!=", ">", ">=")), f"{x} not in [1, 2]"]
    )


def test_it_agrees_with_python_in_any_order_of_substitution():
    rng, compared = random.Random(0), 0
    for _ in range(400):
        text = condition(rng, 3)
        term = read(text).condition()
        for _ in range(5):
            values = {name: rng.choice(VALUES) for name in rng.sample("abc", 3)}
            try:
                expected = eval(text, {}, values)
            except ZeroDivisionError:
                continue
            assert term.given_all(values) is terms.constant(expected), (text, values)
            compared += 1
    assert compared > 1500


@pytest.mark.parametrize("order", ["ac", "ca"])
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a == 1 and c == 1", terms.FALSE),
        ("c == 1 and a == 1", terms.ABSENT),
        ("a == 0 or c > 1", terms.TRUE),
    ],
)
def test_an_absent_axis_counts_only_when_the_reading_reaches_it(text, expected, order):
    assert read(text).condition().given_all({name: {"a": 0, "c": None}[name] for name in order}) is expected


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os').getcwd()",
        "a.__class__",
        "[x for x in [1]]",
        "9 ** 9 ** 9",
        "'a' * 999999999",
        "1 << 9999",
        "a / 2",
        "a = 1",
        "f'{a}'",
        "9" * 30,
        "-" * 3000 + "a",
        "(" * 1500 + "a" + ")" * 1500,
        "a + " * 5000 + "a",
    ],
    ids=lambda text: text[:20],
)
def test_code_and_costly_expressions_are_refused(text):
    with pytest.raises(InputError, match="file:1: "):
        read(text).condition()


def test_lets_that_double_are_refused_before_they_grow():
    symbols = dict(SYMBOLS)
    with pytest.raises(InputError, match="parts"):
        for _ in range(20):
            symbols["a"] = read("a + a", symbols).value()
