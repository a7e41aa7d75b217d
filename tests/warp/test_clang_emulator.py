"""The other tests build the emulators with `c++`, which is mostly g++."""

import subprocess

import pytest
from warp.catalogue import GPUS, compiler_for

from kernelmill import paths
from kernelmill.blueprint.targets import load_targets
from kernelmill.build.compilers.flags import device_flags

PROGRAM = """
#include "kernelmill/arch/arch.h"
int main() { return km::fp16_to_float(0xc0c0) == -2.375f && km::fp16_to_float(1) == 0x1p-24f ? 0 : 1; }
"""


def test_clang_compiles_the_emulator_and_widens_fp16_rightly(tmp_path):
    clang = compiler_for(GPUS["gfx942"]).argv
    if "clang" not in clang[0]:
        pytest.skip("needs a clang++")
    flags = [flag for flag in device_flags(load_targets()["emu-gfx942"]) if flag != "-shared"]
    argv = [*clang, *flags, f"-I{paths.INCLUDE}", "-", "-o", tmp_path / "widen"]
    subprocess.run(argv, input=PROGRAM, text=True, check=True)
    assert subprocess.run([tmp_path / "widen"]).returncode == 0
