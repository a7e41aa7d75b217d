"""What a config's domains do: prune a library to what their calls need, and demand that they are served."""

from collections.abc import Sequence
from dataclasses import replace

from kernelmill.blueprint.expression import names_in
from kernelmill.blueprint.model import Blueprint, Expression, Kernel
from kernelmill.blueprint.symbols import has_value
from kernelmill.blueprint.terms import Term, all_of, any_of
from kernelmill.errors import KernelmillError
from kernelmill.space.config.model import LibraryConfig
from kernelmill.space.explain import explain_miss
from kernelmill.space.model import Call, OperatorSpace
from kernelmill.space.serving.dispatch import build_table
from kernelmill.space.serving.keys import demanded, key_of
from kernelmill.space.serving.service import Service, classes_for, domain_by_key
from kernelmill.space.serving.smallest import smallest_set
from kernelmill.space.tuning.trace import TracedCall, check_traced


def smallest(config: LibraryConfig, pool: OperatorSpace, only: Sequence[Expression]) -> OperatorSpace:
    operator, table = config.operators[pool.blueprint.operator], build_table(pool)
    domain = domain_by_key(pool.blueprint, pool.target, operator.must_serve, only)
    service = Service(table, classes_for([table], domain))
    return smallest_set(service, service.within(domain), operator.keep)


def traced(
    config: LibraryConfig,
    pool: OperatorSpace,
    calls: Sequence[TracedCall],
    narrowed: bool,
    warnings: list[str],
) -> OperatorSpace:
    """What dispatch picks for the traced calls, and the fewest more for their other sizes and must_serve."""
    blueprint, table = pool.blueprint, build_table(pool)
    operator = config.operators[blueprint.operator]
    domain = domain_by_key(blueprint, pool.target, operator.must_serve)
    service = Service(table, classes_for([table], domain))
    wanted = service.within(domain) if operator.must_serve else [service.classes.none] * len(domain)
    picked: set[str] = set()
    for entry in calls:
        known = {name: value for name, value in entry.call.facts.items() if name in blueprint.facts}
        entry = _completed(blueprint, entry)
        check_traced(blueprint, entry)
        traits = demanded(blueprint, entry.call)
        if traits is None or not table.routes[key := key_of(blueprint.keyed, traits)]:
            warnings.append(
                f"{entry.location}: no library of {blueprint.operator} can serve this call; ignored"
            )
        elif picks := [
            instance
            for facts in service.classes.completions(known)
            for instance in table.possible_picks(Call(traits, facts, entry.call.compute_units))
        ]:
            picked.update(instance.name for instance in picks)
            fixed = {name: value for name, value in known.items() if not blueprint.facts[name].size}
            if config.traced_sizes == "any":
                wanted[key] |= service.classes.like(fixed)
            elif config.traced_sizes == "all":
                picked.update(service.launched(key, fixed))
        elif not narrowed:
            miss = explain_miss(replace(config, traces=()), None, pool, entry.call)
            raise KernelmillError(f"{entry.location}: this traced call is not served.\n{miss}")
    keep = [*operator.keep, *(axis.name for axis in blueprint.keyed if not operator.smallest)]
    return replace(smallest_set(service, wanted, keep, picked), cover=None)


def serving_traces(blueprint: Blueprint, kernel: Kernel, calls: Sequence[TracedCall]) -> Term:
    """That an instance's keyed traits serve those of some traced call."""
    found = set()
    for entry in (_completed(blueprint, entry) for entry in calls):
        check_traced(blueprint, entry)
        if (traits := demanded(blueprint, entry.call)) is not None:
            found.add(tuple(traits[axis.name] for axis in kernel.keyed))
    return any_of(
        all_of(
            has_value(axis, [value for value in axis.values if wanted in axis.serves[value]])
            for axis, wanted in zip(kernel.keyed, demand, strict=True)
        )
        for demand in found
    )


def _completed(blueprint: Blueprint, entry: TracedCall) -> TracedCall:
    """A trace may be older than some traits and facts. Such a trait has its first value."""
    needed = {fact for axis in blueprint.keyed for fact in axis.fits}
    traits = {axis.name: axis.values[0] for axis in blueprint.keyed} | dict(entry.call.traits)
    facts = {name: fact.min for name, fact in blueprint.facts.items() if name not in needed}
    return replace(entry, call=replace(entry.call, traits=traits, facts=facts | dict(entry.call.facts)))


def _narrows_instances(only: Expression, blueprint: Blueprint) -> bool:
    """Whether a filter says something of instances that is not a property of calls."""
    keyed = {axis.name for axis in blueprint.keyed}
    names = {name for kernel in blueprint.kernels.values() for name in (*kernel.positions, *kernel.let_names)}
    return not names_in(only).isdisjoint({"kernel", *names} - keyed)


def check_served(
    config: LibraryConfig, space: OperatorSpace, only: Expression | None, warnings: list[str]
) -> None:
    """Checks every key and guard class of the must_serve domains, as far as `--only` leaves them."""
    blueprint, domains = space.blueprint, config.operators[space.blueprint.operator].must_serve
    if only and _narrows_instances(only, blueprint):
        warnings.append(
            f"{domains[0].location}: must_serve is not checked, since --only picks among instances"
        )
        return
    table = build_table(space)
    for domain in domains:
        conditions = domain_by_key(blueprint, space.target, [domain], [only] if only else [])
        service = Service(table, classes_for([table], conditions))
        calls = service.within(conditions)
        if not only and not any(calls):
            warnings.append(f"{domain.location}: this domain holds no call on {space.target.name}")
        missed = {key: left for key, bits in enumerate(service.served()) if (left := calls[key] - bits)}
        if missed:
            example = service.example(*next(iter(missed.items())))
            raise KernelmillError(
                f"{domain.location}: calls that must be served are not, in {len(missed):,} of "
                f"{sum(map(bool, calls)):,} trait combinations. For example:\n"
                + explain_miss(config, only.text if only else None, space, example)
            )
