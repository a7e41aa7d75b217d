"""Atoms in the one form that the runtime tests: `rotate_right(fact * multiplier + addend) <= limit`."""

from typing import NamedTuple

from kernelmill.space.model import Atom

WRAP = 2**64
SMALLEST, LARGEST = -(2**63), 2**63 - 1


class Test(NamedTuple):
    multiplier: int
    addend: int
    limit: int
    rotation: int


def as_test(atom: Atom) -> Test:
    if atom.op == "%":
        return _multiple_of(abs(atom.constant))
    lowest = SMALLEST if atom.op == "<=" else max(atom.constant, SMALLEST)
    highest = LARGEST if atom.op == ">=" else min(atom.constant, LARGEST)
    if lowest > highest:
        return Test(0, 1, 0, 0)
    return Test(1, -lowest % WRAP, highest - lowest, 0)


def _multiple_of(divisor: int) -> Test:
    """Multiplying by the inverse of the divisor's odd part divides its multiples exactly, and sends every
    other number outside their range. Rotating then moves a remainder by the even part into the top bits."""
    if divisor > -SMALLEST:
        return Test(1, 0, 0, 0)
    rotation = (divisor & -divisor).bit_length() - 1
    below, above = -SMALLEST // divisor, LARGEST // divisor
    return Test(pow(divisor >> rotation, -1, WRAP), below << rotation, below + above, rotation)
