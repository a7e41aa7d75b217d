"""The shipped targets, those that a library config defines, and the ways that people name them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import Field

from kernelmill import paths
from kernelmill.blueprint.field_types import Name, Names, Positive, matching
from kernelmill.blueprint.model import EMULATOR_PREFIX, Target
from kernelmill.blueprint.yaml_file import Document, Section, read_yaml
from kernelmill.errors import InputError, Location, did_you_mean, unknown

TARGETS_FILE = paths.CONFIGS / "targets.yaml"
_ARCHITECTURE = r"gfx[0-9a-f]{3,4}|sm_[0-9]{2,3}[af]?"

TargetName = Annotated[str, matching(r"[a-z][a-z0-9_]{0,31}", "lower-case letters, digits and underscores")]


class TargetSection(Section):
    """A target's keys. One that is left out is that of the target which it is `like`."""

    like: str | None = None
    architecture: Annotated[str, matching(_ARCHITECTURE, "such as gfx942 or sm_89")] | None = Field(
        None, description="What the compiler and the driver call it, if not by its name."
    )
    vendor: Literal["amd", "nvidia"] | None = None
    family: Name | None = None
    matrix_unit: Literal["mfma", "wmma", "mma"] | None = None
    wave_size: Literal[32, 64] | None = None
    lds_bytes: Positive | None = None
    lds_bytes_per_cu: Positive | None = None
    registers_per_cu: Positive | None = None
    waves_per_cu: Positive | None = None
    compute_units: Positive | None = Field(None, description="Of its usual device, for when none is present.")
    matrix_tflops: Positive | None = Field(None, description="That device's peak on dense 16-bit products.")
    memory_gbps: Positive | None = Field(None, description="That device's memory bandwidth.")
    fp8: Literal["fnuz", "ocp"] | None = None
    suffixes: Names = Field([], description="Those that may follow its name, as in gfx90a:xnack-.")
    pipelines: Names = Field([])
    features: Names = Field([])
    instructions: dict[Name, dict[Name, str]] = Field({})


class OwnTargetSection(TargetSection):
    name: TargetName
    like: str


class FeatureSection(Section):
    doc: str
    emulated: bool = True


class TargetsFile(Section):
    version: Literal[1]
    features: dict[Name, FeatureSection]
    targets: dict[TargetName, TargetSection]


@cache
def _targets_file() -> tuple[TargetsFile, Document]:
    document = read_yaml(TARGETS_FILE)
    return document.validate(TargetsFile), document


def load_features() -> dict[str, FeatureSection]:
    return _targets_file()[0].features


@cache
def load_targets() -> dict[str, Target]:
    """Every shipped GPU, then every GPU's emulator."""
    file, document = _targets_file()
    return with_targets({}, ((name, s, document / "targets" / name) for name, s in file.targets.items()))


def with_targets(
    known: Mapping[str, Target], more: Iterable[tuple[str, TargetSection, Document]]
) -> dict[str, Target]:
    gpus = {name: target for name, target in known.items() if not target.emulated}
    for name, section, document in more:
        gpus[name] = _target(name, section, gpus, document)
    return gpus | {EMULATOR_PREFIX + name: _emulator(gpu) for name, gpu in gpus.items()}


def _target(name: str, section: TargetSection, gpus: Mapping[str, Target], document: Document) -> Target:
    members: dict[str, Any] = {"suffixes": (), "pipelines": (), "instructions": {}}
    if section.like is not None:
        if section.like.lower() not in gpus:
            raise unknown("target", section.like, gpus, document.at("like"))
        members = dict(vars(gpus[section.like.lower()]))
    if re.fullmatch(_ARCHITECTURE, name):
        members["architecture"] = name
    for key in section.model_fields_set - {"like", "features"}:
        value = getattr(section, key)
        members[key] = tuple(value) if isinstance(value, list) else value
    for index, feature in enumerate(section.features):
        if feature not in load_features():
            raise unknown("feature", feature, load_features(), document.at("features", index))
    if "features" in section.model_fields_set or section.like is None:
        members["features"] = {feature: feature in section.features for feature in load_features()}
    members["name"] = name
    target = Target(**members)
    if target.architecture.startswith("gfx") != (target.vendor == "amd"):
        raise InputError(f"{target.architecture} is not a GPU of {target.vendor}", document.at())
    if target.lds_bytes > target.lds_bytes_per_cu:
        raise InputError("lds_bytes is more than lds_bytes_per_cu; give both", document.at())
    return target


def _emulator(gpu: Target) -> Target:
    features = {name: has and load_features()[name].emulated for name, has in gpu.features.items()}
    return replace(gpu, name=EMULATOR_PREFIX + gpu.name, features=features)


def find_targets(
    names: Iterable[str], location: Location | None = None, known: Mapping[str, Target] | None = None
) -> tuple[Target, ...]:
    """Each name may be a list, as CMake's GPU_TARGETS is, and each of its items may have suffixes."""
    lists = [re.findall(r"[^;,\s]+", text.lower()) or [text] for text in names]
    found = (_find(word, known or load_targets(), location) for words in lists for word in words)
    return tuple({target.name: target for target in found}.values())


def _find(word: str, known: Mapping[str, Target], location: Location | None) -> Target:
    name, *suffixes = word.split(":")
    if name not in known:
        hint = did_you_mean(name, known)
        if re.fullmatch(_ARCHITECTURE, name):
            hint += f" A library config can define it: targets: [{{name: {name}, like: OTHER}}]"
        raise InputError(f"unknown target '{name}'{hint}", location)
    target = known[name]
    allowed = [suffix + sign for suffix in target.suffixes for sign in "+-"]
    for suffix in suffixes:
        if suffix not in allowed:
            hint = did_you_mean(suffix, allowed) or "; it takes none"
            raise InputError(f"{name} has no suffix '{suffix}'{hint}", location)
        if suffix[:-1] + {"+": "-", "-": "+"}[suffix[-1]] in suffixes:
            raise InputError(f"{word} has {suffix[:-1]} both on and off; make it two targets", location)
    tail = "" if target.emulated else "".join(f":{suffix}" for suffix in sorted(set(suffixes)))
    return replace(target, name=name + tail, architecture=target.architecture + tail) if tail else target
