"""Everything that a library needs compiled: each instance on each target, and the host code."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from kernelmill.blueprint.model import Target
from kernelmill.build.compilers.compile import Recipe
from kernelmill.build.compilers.flags import device_flags, host_function_flags
from kernelmill.build.compilers.toolchain import Compiler
from kernelmill.paths import INCLUDE, RUNTIME
from kernelmill.render.host import HOST_FLAGS, write_host_sources
from kernelmill.space.model import Instance, OperatorSpace, Space

HOST = "host"


@dataclass(frozen=True, eq=False)
class Unit:
    name: str
    target_name: str
    kernel: str
    """For host code, the source's name."""
    recipe: Recipe
    instance: Instance | None = None

    @property
    def group(self) -> tuple[str, str]:
        """Units of one kernel and target have similar costs and headers."""
        return self.target_name, self.kernel

    def __str__(self) -> str:
        return f"{self.name} for {self.target_name}"


def instance_units(operator: OperatorSpace, compiler: Compiler, instances_folder: Path) -> list[Unit]:
    target, flags = operator.target, device_flags(operator.target)
    include_dirs = (INCLUDE, *operator.blueprint.include_dirs)
    return [
        Unit(
            instance.name,
            target.name,
            instance.kernel.name,
            Recipe(compiler, flags, instances_folder / f"{instance.name}.hip", include_dirs, target),
            instance,
        )
        for instance in operator.instances
        if not instance.kernel.host_function
    ]


def host_function_targets(space: Space) -> list[Target]:
    """Those that need a compiler for whole instances."""
    return [
        operator.target
        for operator in space.operators.values()
        if any(each.instances and each.kernel.host_function for each in operator.kernels.values())
    ]


def host_function_units(
    operator: OperatorSpace, compilers: Mapping[str, Compiler], instances_folder: Path, host_folder: Path
) -> list[Unit]:
    """Each gives a host object, as host code does. It includes the host header that `host_units` renders."""
    target, units = operator.target, []
    for instance in operator.instances:
        if function := instance.kernel.host_function:
            flags = (*host_function_flags(target), *function.flags)
            own = (function.template.parent, *function.include_dirs, *operator.blueprint.include_dirs)
            source = instances_folder / f"{instance.name}.hip"
            recipe = Recipe(compilers[target.name], flags, source, (host_folder, *own, RUNTIME), None)
            units.append(Unit(instance.name, target.name, instance.kernel.name, recipe, instance))
    return units


def host_units(space: Space, compiler: Compiler, folder: Path) -> list[Unit]:
    """Renders the generated host sources into `folder`."""
    flags = (*HOST_FLAGS, "-c")
    return [
        Unit(source.name, HOST, source.stem, Recipe(compiler, flags, source, include_dirs, None))
        for source, include_dirs in write_host_sources(space, folder).items()
    ]
