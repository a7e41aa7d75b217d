"""The shipped warp GEMMs."""

from functools import cache
from typing import Any, Literal

from pydantic import Field

from kernelmill import paths
from kernelmill.blueprint.field_types import Name, Positive
from kernelmill.blueprint.model import WarpGemm
from kernelmill.blueprint.yaml_file import Section, read_yaml
from kernelmill.errors import unknown

WARP_GEMMS_FILE = paths.CONFIGS / "warp_gemms.yaml"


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
