"""From a library config to its instances on each target."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from kernelmill.blueprint.model import Target
from kernelmill.blueprint.targets import find_targets
from kernelmill.errors import InputError, Location
from kernelmill.space.config.filters import check_filter
from kernelmill.space.config.model import LibraryConfig
from kernelmill.space.enumeration.pool import check_named, check_names, enumerate_pools
from kernelmill.space.enumeration.rejections import why_empty
from kernelmill.space.model import OperatorSpace, Space
from kernelmill.space.serving import domains
from kernelmill.space.tuning.table import read_tuning_table
from kernelmill.space.tuning.trace import TracedCall, read_trace
from kernelmill.space.tuning.tuned import Tuning


def enumerate_library(config: LibraryConfig, targets: Sequence[str], only: str | None = None) -> Space:
    """Each operator's subsets, pruned to its domain, with the winners of the tuning tables added."""
    space = Space(config, find_targets(targets, Location("--target"), config.known_targets), only or None, {})
    _check_expressions(space)
    check_named(config, space.targets)
    tables = [read_tuning_table(path) for path in config.tuning if not _is_for_another_target(path, space)]
    traces = _traces(space)
    wanted = [
        name for name, o in config.operators.items() if not config.traces or traces[name] or o.must_serve
    ]
    if not wanted:
        raise InputError("the traces hold no call of this config's operators", config.traces_location)
    wanted = [name for name in wanted if not config.operators[name].host_code_only]
    pools = [pool for target in space.targets for pool in _pools(space, wanted, target, traces)]
    if wanted:
        _check_not_empty(space, wanted, pools)
    for pool in pools:
        name, tuning = (
            pool.blueprint.operator,
            Tuning(pool.blueprint, pool.target, tables if pool.instances else []),
        )
        space.warnings.extend(tuning.warnings)
        space.operators[name, pool.target.name] = _pruned(space, pool, tuning, traces[name])
    if wanted and not any(operator.instances for operator in space.operators.values()):
        raise InputError(
            "no instance is left: those that remain serve no call in the domain", Location(str(config.path))
        )
    check_names(instance for _, instance in space.builds())
    _check_served(space)
    return replace(space, warnings=list(dict.fromkeys(space.warnings)))


def _is_for_another_target(table: Path, space: Space) -> bool:
    """Told from one line, since a large table takes longer to parse than a small library to list."""
    try:
        found = re.search(rb"^target: *([\w-]+) *\r?$", table.read_bytes(), re.MULTILINE)
    except OSError:
        return False
    others = space.config.known_targets.keys() - {target.plain_name for target in space.targets}
    return found is not None and found[1].decode() in others


def _pools(
    space: Space, wanted: list[str], target: Target, traces: dict[str, list[TracedCall]]
) -> Iterable[OperatorSpace]:
    """`traced_sizes: all` enumerates only what can serve the traced traits, unless that is nothing."""
    config = space.config
    if (
        config.traces
        and config.traced_sizes == "all"
        and not any(o.must_serve for o in config.operators.values())
    ):
        serving = {
            kernel: domains.serving_traces(blueprint, kernel, traces[name])
            for name, blueprint in space.blueprints.items()
            for kernel in blueprint.kernels.values()
        }
        pools = enumerate_pools(config, wanted, target, space.filters, serving)
        if all(_has_whole_route(pools[name]) for name in wanted):
            return pools.values()
    return enumerate_pools(config, wanted, target, space.filters).values()


def _check_expressions(space: Space) -> None:
    for expression in space.filters:
        check_filter(expression, space.blueprints.values())
    for operator in space.config.operators.values():
        for expression in dict.fromkeys(e for subset in operator.subsets for e in subset.where):
            check_filter(expression, [operator.blueprint])


def _traces(space: Space) -> dict[str, list[TracedCall]]:
    calls: dict[str, list[TracedCall]] = {name: [] for name in space.config.operators}
    for entry in (entry for path in space.config.traces for entry in read_trace(path)):
        if entry.operator in calls:
            calls[entry.operator].append(entry)
        else:
            space.warnings.append(
                f"{entry.location.file}: the config has no {entry.operator}; its calls are ignored"
            )
    return calls


def _check_not_empty(space: Space, wanted: list[str], pools: list[OperatorSpace]) -> None:
    """A filter may empty an operator, and so may one target of several; nothing else may."""
    filled = {pool.blueprint.operator for pool in pools if pool.instances}
    empty = [name for name in wanted if name not in filled]
    if not filled or (empty and not space.filters):
        raise why_empty(space.config, empty if space.filters else empty[:1], space.targets[0], space.filters)
    for pool in pools if not space.filters else ():
        if (name := pool.blueprint.operator) in filled and not _has_whole_route(pool):
            missing = ", ".join(kernel for kernel, found in pool.kernels.items() if not found.instances)
            space.warnings.append(
                f"{name} serves no call on {pool.target.name}: it has no instance of {missing}"
            )


def _has_whole_route(pool: OperatorSpace) -> bool:
    return any(all(pool.kernels[k].instances for k in route.kernels) for route in pool.blueprint.routes)


def _smallest(space: Space, pool: OperatorSpace) -> OperatorSpace:
    """If `--only` leaves out some of a route's kernels, the others are pruned as if those were there."""
    if _has_whole_route(pool):
        return domains.smallest(space.config, pool, space.filters)
    name = pool.blueprint.operator
    unfiltered = enumerate_pools(space.config, [name], pool.target, ())[name]
    left = {key: kernel for key, kernel in pool.kernels.items() if kernel.instances}
    pruned = domains.smallest(space.config, replace(pool, kernels=unfiltered.kernels | left), space.filters)
    return replace(pruned, kernels=pool.kernels | {key: pruned.kernels[key] for key in left})


def _pruned(space: Space, pool: OperatorSpace, tuning: Tuning, calls: list[TracedCall]) -> OperatorSpace:
    config, operator = space.config, space.config.operators[pool.blueprint.operator]
    if not pool.instances:
        return pool
    if config.traces:
        tuned = tuning.within_budget(
            tuning.with_winners(pool, operator.subsets, space.filters), operator.keep
        )
        return domains.traced(config, tuned, calls, bool(space.filters), space.warnings)
    if operator.smallest:
        pool = _smallest(space, pool)
    return tuning.within_budget(tuning.with_winners(pool, operator.subsets, space.filters), operator.keep)


def _check_served(space: Space) -> None:
    for (name, _), operator in space.operators.items():
        if space.config.operators[name].must_serve:
            domains.check_served(
                space.config, operator, space.filters[-1] if space.only else None, space.warnings
            )
