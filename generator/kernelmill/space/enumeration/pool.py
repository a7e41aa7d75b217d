"""Enumerates what a config's subsets and names let in, before any of it is pruned."""

from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter

from kernelmill.blueprint.model import Expression, Kernel, Target
from kernelmill.blueprint.terms import TRUE, Term, all_of
from kernelmill.errors import InputError
from kernelmill.space.config.model import LibraryConfig, OperatorConfig
from kernelmill.space.config.subsets import filters, in_subsets
from kernelmill.space.enumeration.instances import describe, instance_maker
from kernelmill.space.enumeration.solver import MAX_STEPS, RowTest, Solutions
from kernelmill.space.model import Instance, KernelSpace, OperatorSpace

MAX_NAME = 200  # a file name has 255 bytes, and nvcc adds up to 50 for its temporary files


def step_limit(config: LibraryConfig) -> int:
    return max(MAX_STEPS, 3 * config.max_instances)


def solve(
    config: LibraryConfig, kernel: Kernel, target: Target, only: Sequence[Expression], also: Term = TRUE
) -> Solutions:
    operator = config.operators[kernel.operator]
    blueprint = operator.blueprint
    conditions = [
        instance_maker(blueprint, kernel, target).valid,
        in_subsets(blueprint, kernel, target, operator.subsets),
        filters(blueprint, kernel, target, only),
        also,
    ]
    return Solutions(kernel, all_of(conditions), step_limit(config))


def merged(instances: list[Instance], more: Iterable[Instance]) -> list[Instance]:
    extra = {instance.values: instance for instance in more}
    if not extra:
        return instances
    return sorted(({i.values: i for i in instances} | extra).values(), key=attrgetter("name"))


def find_named(operator: OperatorConfig, target: Target, name: str) -> Instance | None:
    makers = (
        instance_maker(operator.blueprint, kernel, target) for kernel in operator.blueprint.kernels.values()
    )
    return next(filter(None, (maker.named(name) for maker in makers)), None)


def enumerate_pools(
    config: LibraryConfig,
    operators: Iterable[str],
    target: Target,
    only: Sequence[Expression],
    narrowed: Mapping[Kernel, Term] | None = None,
) -> dict[str, OperatorSpace]:
    kernels = [kernel for name in operators for kernel in config.operators[name].blueprint.kernels.values()]
    solved = {
        kernel: solve(config, kernel, target, only, (narrowed or {}).get(kernel, TRUE)) for kernel in kernels
    }
    if (total := sum(solutions.count for solutions in solved.values())) > config.max_instances:
        largest = max(solved, key=lambda kernel: solved[kernel].count)
        raise InputError(
            f"{total:,} instances on {target.name} ({solved[largest].count:,} of {largest.name}) "
            f"are more than the limit of {config.max_instances:,}; narrow it or raise `max_instances`",
            config.operators[largest.operator].location,
        )
    pools = {}
    for name, operator in config.operators.items():
        blueprint = operator.blueprint
        named = [instance for n in operator.instances if (instance := find_named(operator, target, n))]
        spaces = {}
        for kernel in blueprint.kernels.values():
            rows = solved[kernel].rows() if kernel in solved else []
            passes = RowTest(kernel, filters(blueprint, kernel, target, only))
            own = [instance for instance in named if instance.kernel is kernel and passes(instance.values)]
            spaces[kernel.name] = KernelSpace(
                kernel, merged(instance_maker(blueprint, kernel, target).make(rows), own)
            )
        pools[name] = OperatorSpace(blueprint, target, spaces)
    return pools


def check_named(config: LibraryConfig, targets: Sequence[Target]) -> None:
    """Refuses an entry of `instances` that is an instance on none of the targets."""
    for operator in config.operators.values():
        for name, location in operator.instances.items():
            if not any(find_named(operator, target, name) for target in targets):
                on = " or ".join(target.name for target in targets)
                raise InputError(
                    f"no instance on {on} is named '{name}'; `kernelmill list` shows names", location
                )


def check_names(instances: Iterable[Instance]) -> None:
    """A name is a file's and a symbol's, on every target, so it means one instance and is short."""
    seen: dict[str, Instance] = {}
    for instance in instances:
        other = seen.setdefault(instance.name, instance)
        if other is not instance and (other.values != instance.values or other.kernel is not instance.kernel):
            raise _name_clash(instance, other)
    longest = max(seen, key=len, default="")
    if len(longest) > MAX_NAME:
        cause = (
            f"{longest} has {len(longest)} characters; give axes shorter labels, to stay within {MAX_NAME}"
        )
        raise InputError(cause, seen[longest].kernel.location)


def _name_clash(one: Instance, other: Instance) -> InputError:
    cause = f"two instances are named {one.name}"
    if one.kernel is not other.kernel:
        where = f"{one.kernel.name} and {other.kernel.name} ({other.kernel.location})"
        return InputError(f"{cause}, in kernels {where}; rename one", one.kernel.location)
    axes = [axis for axis in one.kernel.axes if one[axis.name] != other[axis.name]]
    first, second = (describe({axis.name: i[axis.name] for axis in axes}) for i in (other, one))
    return InputError(
        f"{cause}: one has {first}, the other {second}; give these distinct labels", axes[0].location
    )
