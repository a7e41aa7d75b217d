"""Everything that a library needs compiled: each instance on each target, and the host code."""

from dataclasses import dataclass
from pathlib import Path

from kernelmill.build.compile import Recipe
from kernelmill.build.flags import device_flags
from kernelmill.build.toolchain import Compiler
from kernelmill.paths import INCLUDE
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
    ]


def host_units(space: Space, compiler: Compiler, folder: Path) -> list[Unit]:
    """Renders the generated host sources into `folder`."""
    host = write_host_sources(space, folder)
    flags, include_dirs = (*HOST_FLAGS, "-c"), tuple(host.include_dirs)
    return [
        Unit(source.name, HOST, source.stem, Recipe(compiler, flags, source, include_dirs, None))
        for source in host.sources
    ]
