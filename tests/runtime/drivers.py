"""Stand-ins for the GPU runtimes, compiled with the vendors' own headers."""

import os
from pathlib import Path

import pytest
from runtime.tools import PROGRAMS, run

from kernelmill.paths import RUNTIME

SONAMES = {"hip": "libamdhip64.so", "cuda": "libcuda.so.1"}
HEADERS = {"hip": "hip/hip_runtime_api.h", "cuda": "cuda.h"}
HOMES = {"hip": ("ROCM_PATH", "/opt/rocm"), "cuda": ("CUDA_HOME", "/usr/local/cuda")}


def compile_stand_in(kind, folder):
    """Returns `folder`, for LD_LIBRARY_PATH."""
    includes = [Path(home, "include") for home in (os.environ.get(*HOMES[kind]), "/usr")]
    include = next((path for path in includes if (path / HEADERS[kind]).exists()), None)
    if include is None:
        pytest.skip(f"needs {HEADERS[kind]}")
    flags = ("-std=c++17", "-shared", "-fPIC", "-D__HIP_PLATFORM_AMD__", f"-I{include}", f"-I{RUNTIME}")
    run("c++", *flags, PROGRAMS / f"stand_in_{kind}.cpp", "-o", folder / SONAMES[kind])
    return folder
