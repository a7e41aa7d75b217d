"""The shipped targets and warp GEMMs."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from typing import Any, Literal

from pydantic import Field

from kernelmill import paths
from kernelmill.blueprint.field_types import Name, Positive
from kernelmill.blueprint.model import EMULATOR_PREFIX, Target, WarpGemm
from kernelmill.blueprint.yaml_file import Document, Section, read_yaml
from kernelmill.errors import Location, unknown

TARGETS_FILE = paths.CONFIGS / "targets.yaml"
WARP_GEMMS_FILE = paths.CONFIGS / "warp_gemms.yaml"


class TargetSection(Section):
    vendor: Literal["amd", "nvidia"]
    family: Name
    matrix_unit: Name
    wave_size: Positive
    lds_bytes: Positive
    lds_bytes_per_cu: Positive
    registers_per_cu: Positive
    waves_per_cu: Positive
    fp8: Literal["fnuz", "ocp"]
    pipelines: list[Name] = Field([])
    features: list[Name] = Field([])
    instructions: dict[Name, dict[Name, str]]


class FeatureSection(Section):
    doc: str
    emulated: bool = True


class TargetsFile(Section):
    version: Literal[1]
    features: dict[Name, FeatureSection]
    targets: dict[Name, TargetSection]


class ShapeSection(Section):
    m: Positive
    n: Positive
    k: Positive


class WarpGemmSection(Section):
    label: Name
    instruction: Name
    iterate_k: Positive = 1
    transposed_c: bool = False
    swizzle_a: Positive = 1
    swizzle_b: Positive = 1
    blocks_m: Positive = 1
    blocks_n: Positive = 1
    operands: list[Name] = Field([])


class WarpGemmsFile(Section):
    version: Literal[1]
    instructions: dict[Name, ShapeSection]
    warp_gemms: dict[Name, WarpGemmSection]


def _members(section: Section) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in section}


@cache
def _targets_file() -> tuple[TargetsFile, Document]:
    document = read_yaml(TARGETS_FILE)
    return document.validate(TargetsFile), document


def load_features() -> dict[str, FeatureSection]:
    return _targets_file()[0].features


def _target(name: str, section: TargetSection, document: Document) -> Target:
    known, emulated = load_features(), name.startswith(EMULATOR_PREFIX)
    for index, feature in enumerate(section.features):
        if feature not in known:
            raise unknown("feature", feature, known, document.at("features", index))
    features = {key: key in section.features and (f.emulated or not emulated) for key, f in known.items()}
    return replace(Target(name=name, **_members(section)), features=features)


@cache
def load_targets() -> dict[str, Target]:
    """Every GPU, then every GPU's emulator."""
    file, document = _targets_file()
    return {
        prefix + name: _target(prefix + name, section, document / "targets" / name)
        for prefix in ("", EMULATOR_PREFIX)
        for name, section in file.targets.items()
    }


def find_targets(names: Iterable[str], location: Location | None = None) -> tuple[Target, ...]:
    targets = load_targets()
    wanted = dict.fromkeys(name.lower() for name in names)
    for name in wanted:
        if name not in targets:
            raise unknown("target", name, targets, location)
    return tuple(targets[name] for name in wanted)


@cache
def load_warp_gemms() -> dict[str, WarpGemm]:
    document = read_yaml(WARP_GEMMS_FILE)
    file = document.validate(WarpGemmsFile)
    entries = {}
    for name, entry in file.warp_gemms.items():
        if not (shape := file.instructions.get(entry.instruction)):
            raise unknown(
                "instruction", entry.instruction, file.instructions, document.at("warp_gemms", name)
            )
        entries[name] = WarpGemm(
            name=name,
            m=shape.m * entry.blocks_m,
            n=shape.n * entry.blocks_n,
            k=shape.k * entry.iterate_k,
            **_members(entry),
        )
    return entries
