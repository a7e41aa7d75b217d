"""Chooses the facts of a small call that makes an instance use all that it has.

A length is two tiles where the guard asks for whole tiles, and else a tile and a part of one.
"""

import math
from collections.abc import Collection, Mapping
from contextlib import suppress

from kernelmill.blueprint.model import Blueprint, Fact, Target, Value
from kernelmill.errors import InputError
from kernelmill.space.enumeration.instances import instance_maker
from kernelmill.space.model import Atom, Instance

# Both are odd. A length stays off its tile's edge when an operator rounds it down to whole vectors.
_PAST_A_TILE, _SHORT_OF_A_BOUND = 27, 5
_TRIED_NEIGHBOURS = 8


def waived_atoms(blueprint: Blueprint, target: Target, instance: Instance) -> frozenset[Atom]:
    """The conditions that an instance does without, such as whole tiles for a padded one."""
    kernel, values, atoms = instance.kernel, instance.values, set[Atom]()
    maker = instance_maker(blueprint, kernel, target)
    for place, axis in enumerate(kernel.traits):
        for value in () if axis.keyed else set(axis.values) - {values[place]}:
            with suppress(InputError):  # no call suits that sibling
                atoms.update(maker.make([(*values[:place], value, *values[place + 1 :])])[0].guard)
    return frozenset(atoms - set(instance.guard))


def small_facts(
    blueprint: Blueprint, traits: Mapping[str, Value], needed: Collection[Atom], waived: Collection[Atom]
) -> dict[str, int] | None:
    """They meet every `needed` atom, and break as many `waived` ones as they can. None if none do."""
    ceilings = {name: int(traits[axis.name]) for axis in blueprint.keyed for name in axis.fits}
    facts = {}
    for name, fact in blueprint.facts.items():
        own, spare = ([atom for atom in atoms if atom.fact == name] for atoms in (needed, waived))
        trials = fact.values or _lengths(fact, own, spare, ceilings.get(name))
        if not (allowed := [value for value in trials if all(atom.holds(value) for atom in own)]):
            return None
        facts[name] = min(allowed, key=lambda value: sum(atom.holds(value) for atom in spare))
    return facts


def _lengths(fact: Fact, needed: list[Atom], waived: list[Atom], ceiling: int | None) -> list[int]:
    """Values to try, the best first."""
    low = max([1, fact.min, *(atom.constant for atom in needed if atom.op == ">=")])
    high = min([fact.max, ceiling or fact.max, *(atom.constant for atom in needed if atom.op == "<=")])
    step = math.lcm(*(atom.constant for atom in needed if atom.op == "%"))
    tile = max([0, *(atom.constant for atom in (*waived, *needed) if atom.op == "%")])
    tile = max([tile, *(atom.constant for atom in waived if atom.op == "<=")])
    start = high - _SHORT_OF_A_BOUND if ceiling else max(low, tile + _PAST_A_TILE)
    first, last = -(-start // step) * step, (high - _SHORT_OF_A_BOUND) // step * step
    near = [first + n * step for n in range(_TRIED_NEIGHBOURS)]
    near += [last, high // step * step] if near[-1] > high else []
    exact = [atom.constant for atom in needed if atom.op == "=="]
    return exact or [value for value in near if low <= value <= high] or [fact.min]
