"""Reduces a guard, once an instance's axes are filled in, to atoms on facts."""

from collections.abc import Mapping

from kernelmill.blueprint.model import Fact
from kernelmill.blueprint.terms import TRUE, Term
from kernelmill.space.enumeration.solver import conjuncts
from kernelmill.space.model import Atom, Guard

ATOM_FORMS = "fact % c == 0, fact <= c, fact >= c and fact == c"


def atom_of(term: Term) -> Atom | None:
    """The atom that a comparison is, if it is one."""
    if term.op == "not":
        match atom_of(term.args[0]):
            case Atom(fact, "<=", bound):
                return Atom(fact, ">=", bound + 1)
            case Atom(fact, ">=", bound):
                return Atom(fact, "<=", bound - 1)
    if term.op not in ("==", "<=", "<"):
        return None
    flipped = term.args[0].op == "constant"
    subject, bound_term = reversed(term.args) if flipped else term.args
    if bound_term.op != "constant":
        return None
    bound = int(bound_term.value)
    if subject.op == "fact":
        if term.op == "==":
            return Atom(subject.value, "==", bound)
        strict = term.op == "<"
        return (
            Atom(subject.value, ">=", bound + strict)
            if flipped
            else Atom(subject.value, "<=", bound - strict)
        )
    if term.op == "==" and bound == 0 and subject.op == "%":
        dividend, divisor = subject.args
        if dividend.op == "fact" and divisor.op == "constant" and divisor.value:
            return Atom(dividend.value, "%", abs(int(divisor.value)))
    return None


def always_holds(atom: Atom, fact: Fact) -> bool:
    if fact.values:
        return all(map(atom.holds, fact.values))
    return atom.constant == 1 if atom.op == "%" else atom.holds(fact.min) and atom.holds(fact.max)


def implies(atom: Atom, other: Atom) -> bool:
    if atom.fact != other.fact:
        return False
    return (atom.op == "==" or atom.op == other.op) and other.holds(atom.constant)


def as_guard(term: Term, facts: Mapping[str, Fact]) -> Guard | None:
    """The atoms that a call must meet; None if the term is no conjunction of atoms."""
    atoms = []
    for part in () if term is TRUE else conjuncts(term):
        if (atom := atom_of(part)) is None:
            return None
        if not always_holds(atom, facts[atom.fact]):
            atoms.append(atom)
    return tuple(atoms)


def simplest(guard: Guard) -> Guard:
    """The same guard in a fixed order, without atoms that others imply."""
    atoms = set(guard)
    return tuple(sorted(a for a in atoms if not any(implies(other, a) for other in atoms - {a})))
