"""What a blueprint, a target and a warp GEMM are once they have been read and checked."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from kernelmill.errors import Location

Value = bool | int | str
FieldContent = Value | tuple[Value, ...]
Record = dict[str, FieldContent]

ELEMENT_BYTES = {"fp32": 4, "fp16": 2, "bf16": 2, "fp8": 1, "bf8": 1, "int8": 1, "uint8": 1, "int32": 4}
EMULATOR_PREFIX = "emu-"
EMULATED_COMPUTE_UNITS = 8  # as in runtime/emulator.cpp
LARGEST_FACT = 2**63 - 1
PIPELINE = "pipeline"  # the choice whose values are a kernel's declared pipelines


@dataclass(frozen=True)
class Target:
    name: str  # with any suffixes: `gfx90a:xnack-`
    architecture: str  # the compiler's and the driver's name for it, likewise
    vendor: Literal["amd", "nvidia"]
    family: str
    matrix_unit: str
    wave_size: int
    lds_bytes: int
    lds_bytes_per_cu: int
    registers_per_cu: int
    waves_per_cu: int
    compute_units: int  # this and the two rates are those of its usual device, and steer costs only
    matrix_tflops: int
    memory_gbps: int
    fp8: Literal["fnuz", "ocp"]
    suffixes: tuple[str, ...]  # those that it can take
    pipelines: tuple[str, ...]
    features: dict[str, bool] = field(compare=False)  # every known feature, and whether the target has it
    instructions: dict[str, dict[str, str]] = field(compare=False)  # instruction → operands → mnemonic

    @property
    def emulated(self) -> bool:
        return self.name.startswith(EMULATOR_PREFIX)

    @property
    def usual_compute_units(self) -> int:
        """What dispatch counts on where it sees no device."""
        return EMULATED_COMPUTE_UNITS if self.emulated else self.compute_units

    @property
    def plain_name(self) -> str:
        """Without suffixes, which neither rules nor tuning tables tell apart."""
        return self.name.partition(":")[0]

    @property
    def file_name(self) -> str:
        return self.name.replace(":", "-")

    @property
    def gpu(self) -> str:
        """The GPU's name: `gfx942` for both `gfx942` and `emu-gfx942`."""
        return self.plain_name.removeprefix(EMULATOR_PREFIX)

    @property
    def macros(self) -> dict[str, int | str]:
        """What include/kernelmill/arch/target.h is told of the target."""
        return {
            "KM_FAMILY": self.family,
            "KM_MATRIX_UNIT": self.matrix_unit,
            "KM_WAVE_SIZE": self.wave_size,
            "KM_FP8_FNUZ": int(self.fp8 == "fnuz"),
            "KM_LDS_BYTES": self.lds_bytes,
            **{f"KM_HAS_{name.upper()}": int(has) for name, has in self.features.items()},
        }


@dataclass(frozen=True)
class WarpGemm:
    """A catalogue entry. `m`, `n` and `k` are those of the composed product."""

    name: str
    label: str
    instruction: str
    m: int
    n: int
    k: int
    iterate_k: int
    transposed_c: bool
    swizzle_a: int
    swizzle_b: int
    blocks_m: int
    blocks_n: int
    operands: tuple[str, ...]  # empty: every pair that the instruction takes

    def operands_on(self, target: Target) -> list[tuple[str, str]]:
        """The (a, b) element types for which the target has this entry."""
        keys = [k for k in target.instructions.get(self.instruction, {}) if k in (self.operands or [k])]
        return [(key.split("_")[0], key.split("_")[-1]) for key in keys]


@dataclass(frozen=True)
class Expression:
    text: str
    location: Location


@dataclass(frozen=True)
class Rule:
    name: str
    require: Expression
    because: str
    pipeline: str | None = None  # the one pipeline that it holds for


@dataclass(frozen=True)
class Argument:
    name: str
    kind: Literal["scalar", "enum", "trait", "input", "output"]
    doc: str = ""
    type: str = ""  # scalar: int32, int64, uint64, float or bool
    count: int = 0  # scalar: the length of an array; 0 for a single value
    values: tuple[Value, ...] = ()  # enum and trait: numbered in this order
    trait: str = ""
    rank: int = 0  # input and output: how many strides follow the pointer
    struct: str = ""  # an input of rank 0: the host struct that it points to
    element: str = ""  # input and output: what Python checks, if given
    shape: tuple[str | int, ...] = ()
    since: int = 1  # the version of the C struct that added it
    optional: bool = False  # input and output: whether it may be null


@dataclass(frozen=True)
class Fact:
    """An integer that host code computes for a call. With `values`, it is one of those."""

    name: str
    min: int
    max: int
    values: tuple[int, ...]
    size: bool
    doc: str
    tuned: bool = True


@dataclass(frozen=True, eq=False)
class Axis:
    name: str
    role: Literal["trait", "choice"]
    kind: Literal["bool", "int", "word", "record", "warp_gemm"]
    values: tuple[Value, ...]
    labels: dict[Value, str]
    location: Location
    # Record and warp GEMM axes: each value's fields. `Instance.record` resolves those that name a trait.
    records: dict[Value, Record] = field(default_factory=dict)
    # Keyed traits: an instance's value → {each demanded value that it serves: steps away}, itself at 0.
    serves: dict[Value, dict[Value, int]] = field(default_factory=dict)
    fits: tuple[str, ...] = ()
    guard: Expression | None = None
    when: Expression | None = None
    usually: str | None = None
    a: Expression | None = None
    b: Expression | None = None
    where: Expression | None = None
    warp_gemms: dict[Value, WarpGemm] = field(default_factory=dict)
    optional: bool = False  # whether some instances lack it
    on_request: tuple[Value, ...] = ()  # built only where a library config asks for them
    only: tuple[Value, ...] = ()  # if any, no instance has another value

    @property
    def standard(self) -> tuple[Value, ...]:
        """The values that a file means when it leaves this axis out."""
        return tuple(value for value in self.values if value not in self.on_request)

    def standard_for(self, value: Value) -> Value | None:
        """With `fits`: the smallest standard value that serves what this one does."""
        return next((other for other in self.standard if value in self.serves[other]), None)

    @property
    def keyed(self) -> bool:
        """Whether a call demands a value of this axis."""
        return self.role == "trait" and self.guard is None


@dataclass(frozen=True)
class Default:
    use: dict[str, Value]
    when: Expression | None
    prefer: Expression | None
    location: Location
    challenger: bool = False  # whether it also competes with the later pipeline that serves a call


@dataclass(frozen=True)
class Cost:
    """An instance's time for a call, as a sum of parts. Tuning fits a constant factor to each."""

    lets: dict[str, Expression]
    parts: dict[str, Expression]


@dataclass(frozen=True)
class HostFunction:
    """How to make the instances of a kernel that launches itself."""

    template: Path
    included: tuple[Path, ...]  # the other templates that it reads
    include_dirs: tuple[Path, ...]
    flags: tuple[str, ...]
    instance_flags: tuple[tuple[Expression, tuple[str, ...]], ...]  # each for the instances that meet it
    link_flags: tuple[str, ...]


@dataclass(frozen=True)
class Hook:
    """A C++ type that a kernel takes from its Config, so that an extending blueprint can replace it."""

    name: str
    header: str  # empty if the kernel's own header declares the type
    type: str


@dataclass(frozen=True, eq=False)
class Pipeline:
    """One way to compute a kernel. Its rules and defaults are among the kernel's."""

    name: str
    header: str
    type: str
    needs: tuple[str, ...]
    choices: dict[str, Axis]  # the kernel's choices that it has, each with the values that it has
    lets: dict[str, Expression]
    guards: dict[str, Expression]


@dataclass(frozen=True, eq=False)
class Kernel:
    name: str
    operator: str
    header: str  # may hold {axis}; see `Instance.header`
    type: str
    traits: tuple[Axis, ...]
    choices: tuple[Axis, ...]
    lets: dict[str, Expression]
    rules: tuple[Rule, ...]
    guards: dict[str, Expression]
    defaults: tuple[Default, ...]
    location: Location
    host_function: HostFunction | None = None  # with one, `header` and `type` are empty
    pipelines: dict[str, Pipeline] = field(default_factory=dict)
    host_name: str = ""  # what the host code calls it, which may have been written for another operator
    hooks: tuple[Hook, ...] = ()
    costs: dict[str | None, Cost] = field(default_factory=dict)  # by pipeline; None if it has no pipelines
    added_arguments: tuple[Argument, ...] = ()  # those that the host code does not know by name

    @property
    def let_names(self) -> set[str]:
        return {*self.lets, *(name for pipeline in self.pipelines.values() for name in pipeline.lets)}

    @cached_property
    def axes(self) -> tuple[Axis, ...]:
        return self.traits + self.choices

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each axis's place in `axes` and in `Instance.values`."""
        return {axis.name: position for position, axis in enumerate(self.axes)}

    @cached_property
    def keyed(self) -> tuple[Axis, ...]:
        return tuple(axis for axis in self.traits if axis.keyed)

    def axis(self, name: str) -> Axis:
        return self.axes[self.positions[name]]


@dataclass(frozen=True)
class Route:
    name: str
    when: Expression | None
    kernels: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Blueprint:
    """One operator. Mappings keep the file's order, and paths are absolute."""

    operator: str
    summary: str
    path: Path
    extended: tuple[Path, ...]  # the files that it extends, the furthest first
    host: tuple[Path, ...]
    host_operator: str  # the operator that the host code was written for: this one, or one that it extends
    python: Path | None
    include_dirs: tuple[Path, ...]
    arguments: tuple[Argument, ...]
    facts: dict[str, Fact]
    traits: dict[str, Axis]
    calls: tuple[Rule, ...]
    routes: tuple[Route, ...]  # never empty
    kernels: dict[str, Kernel]
    targets: dict[str, Target]  # all that `target` can stand for in its expressions
    links: tuple[Path, ...] = ()  # the paths that it names through a symbolic link
    variables: tuple[str, ...] = ()  # of the environment, which its paths read

    @property
    def added_arguments(self) -> tuple[Argument, ...]:
        return next(iter(self.kernels.values())).added_arguments

    @cached_property
    def keyed(self) -> tuple[Axis, ...]:
        return tuple(axis for axis in self.traits.values() if axis.keyed)

    @cached_property
    def tuned_sizes(self) -> tuple[str, ...]:
        """The facts by which a tuning table tells shapes apart."""
        return tuple(name for name, fact in self.facts.items() if fact.size and fact.tuned)
