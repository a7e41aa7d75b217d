"""The environment variables that shape a build's result."""

import os
from pathlib import Path

COMPILER_SETTINGS = {
    "amd": "KERNELMILL_AMD_CLANG",
    "nvidia": "KERNELMILL_NVCC",
    "host": "KERNELMILL_CXX",
    "hip": "KERNELMILL_HIPCC",
}
FLAG_VARIABLES = (
    "NVCC_PREPEND_FLAGS",
    "NVCC_APPEND_FLAGS",
    "CCC_OVERRIDE_OPTIONS",
    "HIPCC_COMPILE_FLAGS_APPEND",
    "HIPCC_LINK_FLAGS_APPEND",
)
"""Compilers take further options from these."""
FOLDER_VARIABLES = ("CPATH", "CPLUS_INCLUDE_PATH", "C_INCLUDE_PATH", "LIBRARY_PATH", "COMPILER_PATH")
"""Compilers look for headers, libraries and their own programs in these lists of folders."""


def folder_settings() -> dict[str, str]:
    """Those that are set, made absolute, since compilers do not run in the current folder."""
    return {
        name: os.pathsep.join(str(Path(folder).absolute()) for folder in folders.split(os.pathsep))
        for name in FOLDER_VARIABLES
        if (folders := os.environ.get(name))
    }
