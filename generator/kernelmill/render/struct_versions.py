"""Where each version of an argument struct ends. The C struct and its Python twin both follow this."""

from itertools import pairwise

from kernelmill.blueprint.model import Argument, Blueprint


def version_starts(blueprint: Blueprint) -> list[Argument]:
    """The first argument of each version but the first."""
    return [after for before, after in pairwise(blueprint.arguments) if after.since > before.since]
