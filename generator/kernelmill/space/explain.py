"""Says what would run for a call, or why nothing would."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from kernelmill.blueprint.model import Blueprint, Target, Value
from kernelmill.blueprint.scope import call_scope
from kernelmill.blueprint.symbols import TARGET
from kernelmill.blueprint.terms import FALSE
from kernelmill.space.blame import Blame
from kernelmill.space.config.model import LibraryConfig
from kernelmill.space.enumeration.instances import describe, instance_maker
from kernelmill.space.model import Call, Instance, OperatorSpace
from kernelmill.space.serving.costs import cost_parts
from kernelmill.space.serving.dispatch import build_table, serving
from kernelmill.space.serving.keys import demanded, fitting_value, key_of, routes_by_key

if TYPE_CHECKING:
    from kernelmill.space.snapshot import Snapshot


def explain(snapshot: "Snapshot", operator: str, target: str, call: Call) -> str:
    space = snapshot.operator_space(operator, target)
    if not (picks := build_table(space).select(call)):
        return explain_miss(snapshot.config, snapshot.only, space, call)
    return explain_choice(space.blueprint, target, call, [instance.name for instance in picks])


def explain_choice(blueprint: Blueprint, target: str, call: Call, names: list[str]) -> str:
    traits = describe(demanded(blueprint, call) or {})
    heading = f"{blueprint.operator} on {target}{f' for {traits}' if traits else ''} runs"
    return "\n  ".join([heading, *names])


def explain_costs(space: OperatorSpace, call: Call) -> str:
    """For each kernel that would run, the candidates that dispatch compares, the cheapest first."""
    table, lines = build_table(space), []
    units = call.compute_units or space.target.usual_compute_units
    for kernel, rivals in table.contests(call):
        name = kernel.kernel.name
        if not kernel.kernel.costs:
            lines += [f"{name} has no cost, so its first candidate that serves the call runs"]
            continue
        lines += [f"costs of {name}'s candidates in microseconds, on {units} compute units"]
        for cost, _, rival in sorted((table.cost(kernel, r, call), i, r) for i, r in enumerate(rivals)):
            instance, factors = kernel.instances[rival.instance], dict(rival.factors)
            parts = cost_parts(space, instance, call).items()
            sums = " + ".join(f"{part} {factors.get(part, 1) * time:.2f}" for part, time in parts)
            lines += [f"  {cost:10.2f}  {instance.name}  ({'fitted: ' if factors else ''}{sums})"]
    return "\n".join(lines)


def explain_miss(config: LibraryConfig, only: str | None, space: OperatorSpace, call: Call) -> str:
    blueprint, traits = space.blueprint, demanded(space.blueprint, call)
    shown = traits or {axis.name: call.traits[axis.name] for axis in blueprint.keyed if not axis.fits}
    lines = [f"{blueprint.operator}: no instance on {space.target.name} for {describe(shown) or 'this call'}"]
    lines += [f"with {describe(call.facts)}"] if call.facts else []
    if traits is None:
        lines += _too_large(blueprint, call)
    elif routes := routes_by_key(blueprint, space.target)[key_of(blueprint.keyed, traits)]:
        unserved = [[k for k in blueprint.routes[r].kernels if not serving(space, k, call)] for r in routes]
        for kernel in min(unserved, key=len):
            lines.append(_nearest(space, kernel, traits, call.facts))
            lines += Blame(config, only, space, kernel, Call(traits, call.facts)).lines()
    else:
        lines += _no_such_call(blueprint, space.target, traits)
    # Several kernels may miss for the same reason. It is said once, after the last of them.
    return "\n  ".join(line for index, line in enumerate(lines) if line not in lines[index + 1 :])


def _too_large(blueprint: Blueprint, call: Call) -> Iterator[str]:
    for axis in blueprint.keyed:
        if axis.fits and fitting_value(axis, call.facts) is None:
            facts = describe({fact: call.facts[fact] for fact in axis.fits})
            largest = f"the blueprint's largest {axis.name} is {axis.values[-1]}"
            yield f"{largest} ({axis.location}), too small for {facts}."


def _no_such_call(blueprint: Blueprint, target: Target, traits: Mapping[str, Value]) -> list[str]:
    return [
        f"rule {rule.name} ({rule.require.location}) rejects such calls: {rule.because}."
        for rule, term in call_scope(blueprint).rules.items()
        if term.given_all({TARGET: target.plain_name, **traits}) is FALSE
    ] or [f"no route of {blueprint.path} takes such calls."]


def _nearest(space: OperatorSpace, kernel: str, traits: Mapping[str, Value], facts: Mapping[str, int]) -> str:
    def wrong_traits(instance: Instance) -> dict[str, Value | None]:
        own = ((axis, instance[axis.name]) for axis in instance.kernel.keyed)
        return {a.name: value for a, value in own if value is None or traits[a.name] not in a.serves[value]}

    def distance(instance: Instance) -> tuple[int, int, int]:
        wrong, failed = len(wrong_traits(instance)), sum(not a.holds(facts[a.fact]) for a in instance.guard)
        return wrong, failed, sum(instance[axis.name] != traits[axis.name] for axis in instance.kernel.keyed)

    if not (nearest := min(space.kernels[kernel].instances, key=distance, default=None)):
        return f"the library has no instance of {kernel}"
    differences = [f"which has {describe(wrong)}"] if (wrong := wrong_traits(nearest)) else []
    maker = instance_maker(space.blueprint, nearest.kernel, space.target)
    for name, expression, term in maker.guards:
        for atom in maker.atoms(term.given_all(nearest.axes), expression, nearest.axes):
            if not atom.holds(facts[atom.fact]):
                differences.append(f"whose guard on {name} needs {atom} ({atom.fact} is {facts[atom.fact]})")
    return f"nearest: {nearest.name}, {', and '.join(differences)}"
