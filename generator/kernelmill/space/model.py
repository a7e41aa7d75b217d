"""What enumeration yields: instances, their guards, and the counts that `plan` shows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Literal, NamedTuple

from kernelmill.blueprint.model import (
    PIPELINE,
    Blueprint,
    Expression,
    Kernel,
    Pipeline,
    Record,
    Target,
    Value,
)
from kernelmill.errors import spell
from kernelmill.space.config.model import LibraryConfig


class Atom(NamedTuple):
    """One condition on a fact. `%` stands for `fact % constant == 0`."""

    fact: str
    op: Literal["%", "<=", ">=", "=="]
    constant: int

    def holds(self, value: int) -> bool:
        if self.op == "%":
            return value % self.constant == 0
        if self.op == "==":
            return value == self.constant
        return value <= self.constant if self.op == "<=" else value >= self.constant

    def __str__(self) -> str:
        return f"{self.fact} {self.op} {self.constant}" + (" == 0" if self.op == "%" else "")


Guard = tuple[Atom, ...]  # holds when all of its atoms do
Row = tuple[Value | None, ...]  # one value for each axis of a kernel; None where the axis is absent


class Preference(NamedTuple):
    """A place in the order of defaults, which an instance takes for calls where `guard` holds."""

    rank: int
    guard: Guard


@dataclass(frozen=True)
class Call:
    """What dispatch sees of a call. Traits with `fits` may be left out: they follow from the facts."""

    traits: Mapping[str, Value]
    facts: Mapping[str, int]
    compute_units: int = 0  # the device's; 0 for the target's usual count


class Placement(NamedTuple):
    """What a host function's template and compiler see of an instance on one target."""

    target: Target
    lets: dict[str, Value]
    flags: tuple[str, ...]

    @property
    def macro(self) -> str:
        return "KM_TARGET_" + self.target.plain_name.replace("-", "_").upper()


@dataclass(slots=True, eq=False)
class Instance:
    name: str
    kernel: Kernel
    values: Row
    guard: Guard
    preferences: tuple[Preference, ...]
    default: bool
    placements: tuple[
        Placement, ...
    ] = ()  # of a host function: on its target, or on all in `Space.instances`
    occupancy: int = 0  # how many of its blocks a CU holds; 0 until it is compiled

    @property
    def flags(self) -> tuple[str, ...]:
        """Its own options for the compiler, beside those of its kernel."""
        return tuple(flag for one in self.placements[:1] for flag in (f"-D{one.macro}", *one.flags))

    def __getitem__(self, axis: str) -> Value | None:
        return self.values[self.kernel.positions[axis]]

    @property
    def axes(self) -> dict[str, Value | None]:
        return dict(zip(self.kernel.positions, self.values, strict=True))

    @property
    def pipeline(self) -> Pipeline | None:
        return self.kernel.pipelines[str(self[PIPELINE])] if self.kernel.pipelines else None

    @property
    def header(self) -> str:
        header = (self.pipeline or self.kernel).header
        return header.format_map({k: spell(v) for k, v in self.axes.items()}) if "{" in header else header

    def record(self, axis: str) -> Record:
        """The fields of a record axis's value. One that names a trait becomes that trait's value."""
        value, axes = self[axis], self.axes
        fields = {} if value is None else self.kernel.axis(axis).records[value]
        return {k: (axes.get(v) or v) if isinstance(v, str) else v for k, v in fields.items()}

    def operands(self, axis: str) -> tuple[str, str]:
        """The element types of a warp GEMM axis's A and B."""
        from kernelmill.blueprint.scope import operand_types

        return operand_types(self.kernel, axis, self.values)


class Winner(NamedTuple):
    """A tuning table's entry: at these sizes, calls with these traits run fastest with these choices."""

    traits: Mapping[str, Value]  # a keyed trait that is left out matches each of its standard values
    sizes: tuple[int, ...]  # the blueprint's `tuned_sizes`, in its order
    choices: Row


class Correction(NamedTuple):
    """A tuning table's entry for a kernel with a cost: where `guard` holds, these choices compete.

    Each has a factor for the parts of its cost. A winner that the costs miss is alone, and needs none.
    """

    traits: Mapping[str, Value]  # as a winner's
    guard: Guard
    rivals: tuple[tuple[Row, Mapping[str, float]], ...]


def demands_of(traits: Mapping[str, Value], kernel: Kernel) -> Iterator[tuple[Value, ...]]:
    """Those that a tuning table's entry is for."""
    return product(*([traits[a.name]] if a.name in traits else a.standard for a in kernel.keyed))


@dataclass(frozen=True)
class KernelSpace:
    kernel: Kernel
    instances: list[Instance]  # sorted by name
    winners: tuple[Winner, ...] = ()
    corrections: tuple[Correction, ...] = ()  # in the order in which dispatch tries them


@dataclass(frozen=True)
class OperatorSpace:
    """One operator on one target. `kernels` has every kernel of the blueprint, even with no instances."""

    blueprint: Blueprint
    target: Target
    kernels: dict[str, KernelSpace]
    cover: Literal["exact", "greedy"] | None = None  # how the smallest covering set was found

    @property
    def instances(self) -> list[Instance]:
        return [instance for kernel in self.kernels.values() for instance in kernel.instances]


@dataclass(frozen=True)
class Space:
    """A library's contents. An operator that `--only` empties stays, so the C interface does too."""

    config: LibraryConfig
    targets: tuple[Target, ...]
    only: str | None
    operators: dict[tuple[str, str], OperatorSpace]  # by (operator, target name)
    warnings: list[str] = field(default_factory=list)  # for the command to show, as on a stale tuning table

    @property
    def blueprints(self) -> dict[str, Blueprint]:
        return {name: operator.blueprint for name, operator in self.config.operators.items()}

    @property
    def filters(self) -> tuple[Expression, ...]:
        return self.config.filters(self.only)

    def builds(self) -> Iterator[tuple[Target, Instance]]:
        """Each instance on each target that has it: one compile and one row of manifest.csv."""
        for operator in self.operators.values():
            for instance in operator.instances:
                yield operator.target, instance

    def instances(self) -> dict[str, Instance]:
        """Each distinct instance by name, sorted: one file."""
        found: dict[str, Instance] = {}
        for _, instance in self.builds():
            if instance.placements and instance.name in found:
                instance = replace(instance, placements=found[instance.name].placements + instance.placements)
            found[instance.name] = instance
        return {name: found[name] for name in sorted(found)}
