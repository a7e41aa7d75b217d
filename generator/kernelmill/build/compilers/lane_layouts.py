"""A warp GEMM's layouts, from a host program over the device headers, so that none is declared twice."""

import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from kernelmill import paths
from kernelmill.blueprint.model import Target, WarpGemm
from kernelmill.build.compilers.flags import device_flags
from kernelmill.build.compilers.toolchain import find_compiler
from kernelmill.errors import KernelmillError
from kernelmill.render.text import render


class Cell(NamedTuple):
    """One slot of one lane, and the element that it holds."""

    lane: int
    slot: int
    row: int
    col: int


def lane_layouts(gemm: WarpGemm, target: Target) -> dict[str, list[Cell]]:
    """Of `a` [m][k], `b` [n][k] and `c` [m][n]. They are the same for all of an entry's operand types."""
    source = render("lane_layouts.cpp", gemm=gemm, operands=gemm.operands_on(target)[0])
    layouts: dict[str, list[Cell]] = {}
    for line in run_over_headers(source, target).splitlines():
        matrix, *numbers = line.split()
        layouts.setdefault(matrix, []).append(Cell(*map(int, numbers)))
    return layouts


def run_over_headers(source: str, target: Target) -> str:
    """What a host program prints that sees the headers as the target's emulator does."""
    defines = [flag for flag in device_flags(target) if flag.startswith("-DKM_")]
    flags = ("-x", "c++", "-std=c++17", "-w", "-DKM_EMULATED", *defines, f"-I{paths.INCLUDE}")
    with tempfile.TemporaryDirectory() as folder:
        program = str(Path(folder, "program"))
        _run([*find_compiler(None).argv, *flags, "-", "-o", program], source)
        return _run([program], "")


def _run(argv: list[str], text: str) -> str:
    finished = subprocess.run(argv, input=text, capture_output=True, text=True, errors="replace")
    if finished.returncode:
        raise KernelmillError(f"{argv[0]} failed with exit status {finished.returncode}\n{finished.stderr}")
    return finished.stdout
