"""From a library config to its instances on each target."""

from collections.abc import Sequence

from kernelmill.blueprint.catalogue import find_targets
from kernelmill.blueprint.model import Expression
from kernelmill.errors import InputError, Location
from kernelmill.space.config import LibraryConfig
from kernelmill.space.filters import check_filter
from kernelmill.space.model import Space
from kernelmill.space.pool import check_named, check_names, enumerate_pools


def enumerate_library(config: LibraryConfig, targets: Sequence[str], only: str | None = None) -> Space:
    found = find_targets(targets, Location("--target"))
    narrowing = [*config.only, *([Expression(only, Location("--only"))] if only else [])]
    for expression in narrowing:
        check_filter(expression, [operator.blueprint for operator in config.operators.values()])
    space = Space(config, found, only, {})
    for target in found:
        for name, pool in enumerate_pools(config, config.operators, target, narrowing).items():
            space.operators[name, target.name] = pool
    check_names(instance for _, instance in space.builds())
    return space
