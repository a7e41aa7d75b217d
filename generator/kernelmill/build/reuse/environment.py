"""The environment variables that shape a build's result."""

COMPILER_SETTINGS = {
    "amd": "KERNELMILL_AMD_CLANG",
    "nvidia": "KERNELMILL_NVCC",
    "host": "KERNELMILL_CXX",
    "hip": "KERNELMILL_HIPCC",
}
SEARCH_VARIABLES = ("PATH", "CXX", "CUDA_HOME", "CUDA_PATH", "ROCM_PATH")
FLAG_VARIABLES = (
    "NVCC_PREPEND_FLAGS",
    "NVCC_APPEND_FLAGS",
    "CCC_OVERRIDE_OPTIONS",
    "HIPCC_COMPILE_FLAGS_APPEND",
)
"""Compilers take further options from these."""
