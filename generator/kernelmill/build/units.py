"""Everything that a library needs compiled: each instance on each target, and the host code."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from kernelmill.blueprint.model import Target
from kernelmill.build.compilers.debug import debug_flags
from kernelmill.build.compilers.flags import device_flags, host_function_flags
from kernelmill.build.compilers.recipe import Recipe
from kernelmill.build.compilers.toolchain import Compiler
from kernelmill.paths import INCLUDE, RUNTIME
from kernelmill.render.host import HOST_FLAGS, write_host_sources
from kernelmill.space.model import Instance, OperatorSpace, Space

HOST = "host"


@dataclass(frozen=True, eq=False)
class Unit:
    """One compile."""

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

    @property
    def is_host_function(self) -> bool:
        return self.instance is not None and self.instance.kernel.host_function is not None

    def __str__(self) -> str:
        return f"{self.name} for {self.target_name}"


class Toolchain:
    """A library's compilers, and how each of its files is compiled."""

    def __init__(
        self, space: Space, find: Callable[[Target | None, bool], Compiler], debug: bool = False
    ) -> None:
        self._space, self.debug = space, debug
        self.device = {target.name: find(target, False) for target in space.targets}
        with_functions = {
            operator.target
            for operator in space.operators.values()
            if any(each.instances and each.kernel.host_function for each in operator.kernels.values())
        }
        self.host_functions = {target.name: find(target, True) for target in with_functions}
        self.host = find(None, False)

    def host_units(self, folder: Path) -> list[Unit]:
        """Renders the generated host sources into `folder`."""
        flags = (*HOST_FLAGS, "-c", *self._extra_flags(None, self.host))
        units = []
        for source, folders in write_host_sources(self._space, folder).items():
            recipe = Recipe(self.host, flags, source.parent, source.name, folders, None, self.debug)
            units.append(Unit(source.name, HOST, source.stem, recipe))
        return units

    def instance_units(self, instances_folder: Path, host_folder: Path) -> list[Unit]:
        """A host function includes its operator's host header, which `host_units` renders."""
        operators = self._space.operators.values()
        return [
            unit for operator in operators for unit in self._units(operator, instances_folder, host_folder)
        ]

    def _units(self, operator: OperatorSpace, instances_folder: Path, host_folder: Path) -> Iterator[Unit]:
        target, own = operator.target, operator.blueprint.include_dirs
        for name, kernel in operator.kernels.items():
            if not kernel.instances:
                continue
            if function := kernel.kernel.host_function:
                compiler = self.host_functions[target.name]
                flags = (*host_function_flags(target), *function.flags)
                templates = (function.template.parent, *function.include_dirs)
                folders = (host_folder, *templates, *own, RUNTIME, INCLUDE)
            else:
                compiler, flags, folders = self.device[target.name], device_flags(target), (INCLUDE, *own)
            extra, code_for = self._extra_flags(target, compiler), None if function else target
            for instance in kernel.instances:
                all_flags, file = flags + instance.flags + extra, f"{instance.name}.hip"
                recipe = Recipe(compiler, all_flags, instances_folder, file, folders, code_for, self.debug)
                yield Unit(instance.name, target.name, name, recipe, instance)

    def _extra_flags(self, target: Target | None, compiler: Compiler) -> tuple[str, ...]:
        """The config's come last, so that they win."""
        kind = "host" if target is None else "emulator" if target.emulated else target.vendor
        return (*(debug_flags(target, compiler) if self.debug else ()), *self._space.config.flags[kind])
