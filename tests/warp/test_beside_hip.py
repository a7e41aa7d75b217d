"""The device headers share a file with HIP's own."""

import os
from pathlib import Path

import pytest
from operators.planning import operator_space
from warp.catalogue import GPUS, compile_for, compiler_for

from kernelmill.build.compilers.flags import device_flags
from kernelmill.render.instances import instance_source
from kernelmill.space.config.load import load_config

HOMES = [Path(home, "include") for home in (os.environ.get("ROCM_PATH", "/opt/rocm"), "/usr")]


@pytest.mark.parametrize("operator", load_config("quickstart").operators)
def test_every_kernel_compiles_beside_hip_runtime_h(operator, tmp_path):
    if not (include := next((home for home in HOMES if (home / "hip/hip_runtime.h").exists()), None)):
        pytest.skip("needs hip/hip_runtime.h")
    target, source = GPUS["gfx942"], tmp_path / "instance.hip"
    if Path(compiler_for(target).argv[0]).name == "zig":
        pytest.skip("needs a clang with its HIP wrapper headers, which the ziglang wheel leaves out")
    flags = [*device_flags(target), "-fsyntax-only", "-D__HIP_PLATFORM_AMD__", f"-idirafter{include}"]
    flags.remove("-nogpuinc")
    flags.append(f"-D__AMDGCN_WAVEFRONT_SIZE={target.wave_size}")  # HIP 5 needs it, and clang 22 dropped it
    space = operator_space("quickstart", operator, target.name)
    for kernel in space.kernels.values():
        source.write_text("#include <hip/hip_runtime.h>\n" + instance_source(kernel.instances[0]))
        compile_for(target, source, tmp_path / "nothing", flags, space.blueprint.include_dirs)
