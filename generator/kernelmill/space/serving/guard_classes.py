"""Splits all values of the facts into the classes that a set of atoms can tell apart."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import islice, pairwise, product

from kernelmill.blueprint.model import Axis, Fact, Value
from kernelmill.errors import InputError
from kernelmill.space.model import Atom, Guard
from kernelmill.space.serving.class_set import ClassSet

MAX_CLASSES = 2**20
# Among this many integers in a row, one has no factor in common with any given 63-bit number.
_SEARCH = 1024


def _too_many(what: str) -> InputError:
    return InputError(
        f"the guards tell apart too many kinds of {what} to check them all; use fewer constants"
    )


def _trials(fact: Fact, atoms: Collection[Atom]) -> Iterator[int]:
    """Values among which every class occurs: in each range between bounds, one for each set of divisors."""
    moduli = [atom.constant for atom in atoms if atom.op == "%"]
    steps = {1}
    for modulus in moduli:
        steps |= {math.lcm(step, modulus) for step in steps}
        if len(steps) > _SEARCH:
            raise _too_many(fact.name)
    cuts = {1} | {a.constant + 1 for a in atoms if a.op in ("<=", "==")}
    cuts |= {a.constant for a in atoms if a.op in (">=", "==")}
    bounds = [fact.min, *sorted(cut for cut in cuts if fact.min < cut <= fact.max), fact.max + 1]
    # Positive values first, since they make better examples.
    for low, end in sorted(pairwise(bounds), key=lambda limits: limits[0] < 1):
        for step in sorted(steps):
            multiples = range(-(-low // step) * step, end, step)
            plain = (x for x in islice(multiples, _SEARCH) if all(x % m or step % m == 0 for m in moduli))
            yield from islice(plain, 1)
            yield from multiples[:1]


def _representatives(fact: Fact, atoms: Collection[Atom]) -> list[int]:
    by_answers: dict[tuple[bool, ...], int] = {}
    for value in reversed(fact.values) if fact.values else _trials(fact, atoms):
        by_answers.setdefault(tuple(atom.holds(value) for atom in atoms), value)
    return list(by_answers.values())


class GuardClasses:
    def __init__(self, facts: Mapping[str, Fact], atoms: Iterable[Atom], traits: Iterable[Axis]) -> None:
        fits = {
            Atom(fact, "<=", int(value)) for axis in traits for fact in axis.fits for value in axis.values
        }
        known = sorted({*atoms, *fits})
        self._atoms = {name: [atom for atom in known if atom.fact == name] for name in facts}
        self._values = {name: _representatives(fact, self._atoms[name]) for name, fact in facts.items()}
        self.count = math.prod(map(len, self._values.values()))
        if self.count > MAX_CLASSES:
            raise _too_many("call")
        self.all = ClassSet.every(self.count)
        self.none = self.all - self.all
        self._bits: dict[Guard, ClassSet] = {}

    def _where(self, fact: str, flags: Iterable[bool]) -> ClassSet:
        stride = math.prod(
            len(self._values[name]) for name in list(self._values)[: list(self._values).index(fact)]
        )
        period = "".join("01"[flag] * stride for flag in flags)[::-1]
        return self.all.with_bits(int(period * (self.count // len(period)), 2))

    def meeting(self, guard: Guard) -> ClassSet:
        """The classes in which a guard holds."""
        if (bits := self._bits.get(guard)) is None:
            bits = self.all
            for atom in guard:
                alone = len(guard) == 1
                bits &= (
                    self._where(atom.fact, map(atom.holds, self._values[atom.fact]))
                    if alone
                    else self.meeting((atom,))
                )
            self._bits[guard] = bits
        return bits

    def like(self, facts: Mapping[str, int]) -> ClassSet:
        """The classes that agree with these values, whatever the other facts are."""
        bits = self.all
        for name, value in facts.items():
            for atom in self._atoms[name]:
                met = self.meeting((atom,))
                bits = bits & met if atom.holds(value) else bits - met
        return bits

    def completions(self, facts: Mapping[str, int]) -> Iterator[dict[str, int]]:
        """These facts, with a value of each class for those that they lack."""
        options = [[facts[name]] if name in facts else values for name, values in self._values.items()]
        return (dict(zip(self._values, values, strict=True)) for values in product(*options))

    def demanding(self, axis: Axis, value: Value) -> ClassSet:
        """The classes in which a call can demand this value of a keyed trait."""
        if not axis.fits:
            return self.all
        within = [self.meeting(tuple(Atom(fact, "<=", int(v)) for fact in axis.fits)) for v in axis.values]
        index = axis.values.index(value)
        return within[index] - within[index - 1] if index else within[0]

    def example(self, classes: ClassSet) -> dict[str, int]:
        """Facts of one call in a set that is not empty."""
        index = (classes.bits & -classes.bits).bit_length() - 1
        facts = {}
        for name, values in self._values.items():
            index, digit = divmod(index, len(values))
            facts[name] = values[digit]
        return facts
