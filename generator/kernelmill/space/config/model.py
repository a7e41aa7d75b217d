"""What a library config is once it has been read, with `extends` applied."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from kernelmill.blueprint.model import Blueprint, Expression, Target, Value
from kernelmill.errors import Location


@dataclass(frozen=True)
class Allowed:
    """The values of one axis that a config lets in."""

    values: tuple[Value, ...]
    location: Location


@dataclass(frozen=True)
class Subset:
    """Some of an operator's instances. A library holds the union of its subsets."""

    location: Location
    kernels: Allowed | None = None
    traits: dict[str, Allowed] = field(default_factory=dict)
    where: tuple[Expression, ...] = ()
    choices: Literal["default", "all"] | dict[str, Allowed] = "default"
    choices_location: Location | None = None
    requested: tuple[str, ...] = ()  # the axes whose values on request it holds too


@dataclass(frozen=True)
class Domain:
    """A set of calls: demanded values of keyed traits, and a condition on those and on facts."""

    location: Location
    traits: dict[str, Allowed] = field(default_factory=dict)
    where: Expression | None = None


@dataclass(frozen=True)
class OperatorConfig:
    blueprint: Blueprint  # with the config's role overrides applied
    subsets: tuple[Subset, ...]
    instances: dict[str, Location]  # named one by one, beside the subsets
    must_serve: tuple[Domain, ...]
    smallest: Location | None  # where the config asks for the smallest covering set
    keep: tuple[str, ...]  # the axes that the smallest set does not collapse
    location: Location

    @property
    def host_code_only(self) -> bool:
        """Whether it asks for no instance, with `instances: []`."""
        return not self.subsets and not self.instances


@dataclass(frozen=True)
class ResourceLimit:
    """A bound on a column of manifest.csv: `resources: {spill_bytes: {max: 0, action: drop}}`."""

    resource: Literal["registers", "spill_bytes", "lds_bytes", "code_bytes", "occupancy"]
    min: int | None
    max: int | None
    action: Literal["warn", "fail", "drop"]
    location: Location


@dataclass(frozen=True)
class LibraryConfig:
    path: Path
    name: str  # lib<name>.so and <name>.h
    prefix: str  # of C symbols, without its underscore: `km`
    targets: tuple[str, ...]  # empty when the config leaves them to the machine
    code_objects: Literal["embedded", "packed"]
    operators: dict[str, OperatorConfig]
    only: tuple[Expression, ...]
    resources: tuple[ResourceLimit, ...]
    tuning: tuple[Path, ...]
    traces: tuple[Path, ...]
    traces_location: Location | None
    traced_sizes: Literal["any", "exact", "all"]
    max_instances: int  # for one target
    sources: tuple[Path, ...]  # every YAML file and trace that the library's contents depend on
    links: tuple[Path, ...]  # the paths that it and its blueprints name through a symbolic link
    variables: tuple[str, ...]  # of the environment, which those files' paths read
    library_version: str | None
    flags: dict[str, tuple[str, ...]]  # amd, nvidia, emulator, host and link

    @property
    def known_targets(self) -> dict[str, Target]:
        """The shipped ones and its own."""
        return next(iter(self.operators.values())).blueprint.targets

    def filters(self, only: str | None) -> tuple[Expression, ...]:
        """The config's own `only` keys, then the command's `--only`."""
        return (*self.only, Expression(only, Location("--only"))) if only else self.only
