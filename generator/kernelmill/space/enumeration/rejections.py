"""How many of a kernel's combinations each rule, and then each line of a config, rejects."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from kernelmill.blueprint.model import Expression, Kernel, Target
from kernelmill.blueprint.scope import kernel_scope
from kernelmill.blueprint.symbols import TARGET
from kernelmill.blueprint.terms import Term, all_of
from kernelmill.errors import InputError, Location
from kernelmill.space.config.model import LibraryConfig
from kernelmill.space.config.subsets import clauses, filters, in_subsets
from kernelmill.space.enumeration.pool import step_limit
from kernelmill.space.enumeration.solver import Solutions


@dataclass(frozen=True)
class Sieve:
    by: Literal["rule", "config", "only"]
    name: str
    because: str
    location: Location
    term: Term


def _sieves(config: LibraryConfig, kernel: Kernel, target: Target, only: Sequence[Expression]) -> list[Sieve]:
    operator = config.operators[kernel.operator]
    blueprint, subsets = operator.blueprint, operator.subsets
    sieves = [
        Sieve("rule", rule.name, rule.because, rule.require.location, term.given(TARGET, target.plain_name))
        for rule, term in kernel_scope(blueprint, kernel).rules.items()
    ]
    if len(subsets) == 1:
        for clause in clauses(blueprint, kernel, target, subsets[0]):
            name = f"request: {clause.axis}" if clause.key == "request" else clause.axis or clause.key
            sieves.append(Sieve("config", name, "", clause.location, clause.term))
    else:
        sieves.append(
            Sieve("config", "subsets", "", operator.location, in_subsets(blueprint, kernel, target, subsets))
        )
    return sieves + [
        Sieve("only", "only", e.text, e.location, filters(blueprint, kernel, target, [e])) for e in only
    ]


def count_rejections(
    config: LibraryConfig, kernel: Kernel, target: Target, only: Sequence[Expression]
) -> tuple[int, list[tuple[Sieve, int | None]]]:
    """The combinations, and how many each sieve rejects of those that the earlier ones pass.

    Where some of the rules are too costly to count without the rest, their rejections go to the next.
    """
    blueprint = config.operators[kernel.operator].blueprint
    condition = kernel_scope(blueprint, kernel).combinations.given(TARGET, target.plain_name)
    combinations = left = Solutions(kernel, condition, step_limit(config)).count
    counts: list[tuple[Sieve, int | None]] = []
    for sieve in _sieves(config, kernel, target, only):
        condition = all_of([condition, sieve.term])
        try:
            passed = Solutions(kernel, condition, step_limit(config)).count
        except InputError:
            counts.append((sieve, None))
        else:
            counts.append((sieve, left - passed))
            left = passed
    return combinations, counts


def why_empty(
    config: LibraryConfig, operators: Sequence[str], target: Target, only: Sequence[Expression]
) -> InputError:
    """Blames the last sieve that rejected anything, which left nothing."""
    subject = f"no instance{f' of {operators[0]}' if len(operators) == 1 else ''} is left on {target.name}"
    last: list[Sieve] = []
    for kernel in (k for name in operators for k in config.operators[name].blueprint.kernels.values()):
        last += [sieve for sieve, count in count_rejections(config, kernel, target, only)[1] if count][-1:]
    if not last:
        return InputError(
            f"{subject}: it has none of the warp GEMMs asked for", config.operators[operators[0]].location
        )
    sieve = max(last, key=lambda sieve: ("rule", "config", "only").index(sieve.by))
    causes = {
        "rule": f"rule {sieve.name} rejects the last of them, because {sieve.because}",
        "config": f"`{sieve.name}` leaves out the last of those that the rules allow",
        "only": f"nothing in {config.path.name} meets {sieve.because}",
    }
    return InputError(f"{subject}: {causes[sieve.by]}", sieve.location)
