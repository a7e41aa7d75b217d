"""A set of guard classes, as the bits of an integer.

One set can take 128 KB and an operator has thousands of keys, but few of their sets differ. So equal sets
are one object, which works out each result once.
"""

from collections.abc import Callable
from operator import and_, or_


def _without(bits: int, others: int) -> int:
    return bits & ~others


class ClassSet:
    def __init__(self, bits: int, family: dict[int, "ClassSet"]) -> None:
        self.bits, self._family = bits, family
        self._results: dict[tuple[object, ClassSet], ClassSet] = {}

    @staticmethod
    def every(count: int) -> "ClassSet":
        """All of this many classes. Only sets that descend from the same one may be combined or compared."""
        return ClassSet(0, {}).with_bits((1 << count) - 1)

    def with_bits(self, bits: int) -> "ClassSet":
        return self._family.setdefault(bits, ClassSet(bits, self._family))

    def _combined(self, operation: Callable[[int, int], int], other: "ClassSet") -> "ClassSet":
        if (result := self._results.get((operation, other))) is None:
            result = self._results[operation, other] = self.with_bits(operation(self.bits, other.bits))
        return result

    def __and__(self, other: "ClassSet") -> "ClassSet":
        return self._combined(and_, other)

    def __or__(self, other: "ClassSet") -> "ClassSet":
        return self._combined(or_, other)

    def __sub__(self, other: "ClassSet") -> "ClassSet":
        return self._combined(_without, other)

    def __bool__(self) -> bool:
        return self.bits != 0
