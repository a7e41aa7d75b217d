"""The environment variables that shape a build's result."""

COMPILER_SETTINGS = {"amd": "KERNELMILL_AMD_CLANG", "nvidia": "KERNELMILL_NVCC", "host": "KERNELMILL_CXX"}
SEARCH_VARIABLES = ("PATH", "CXX", "CUDA_HOME", "CUDA_PATH", "ROCM_PATH")
FLAG_VARIABLES = ("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "CCC_OVERRIDE_OPTIONS")
"""Compilers take further options from these."""
