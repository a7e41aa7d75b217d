"""The compiler options of a target. None holds a path, so they can be part of a cache key."""

from functools import cache
from pathlib import Path

from kernelmill.blueprint.model import Target

EMULATOR_FLAGS = (
    "-x", "c++", "-DKM_EMULATED", "-O1", "-fPIC", "-shared",
    "-fvisibility=hidden", "-fno-strict-aliasing", "-Wno-unknown-pragmas",
)  # fmt: skip
AMD_FLAGS = (
    "-x", "hip", "--offload-device-only", "--no-gpu-bundle-output", "-nogpuinc", "-nogpulib", "-O3",
    "-fgpu-flush-denormals-to-zero",
    "-mcode-object-version=5",  # the newer default loads only from ROCm 6.3 on
    "-munsafe-fp-atomics",  # or clang before 20 adds floats in a compare-and-swap loop
    "-fno-vectorize",  # it takes a rolled loop four trips at a time, at a cost of up to 13 registers
    "-fuse-cuid=none",  # or a hash of the command line becomes part of a symbol
)  # fmt: skip
NVIDIA_FLAGS = (
    "-x", "cu", "-cubin", "-O3", "--ftz=true",
    "-diag-suppress=128,177",  # an instance leaves code unreachable, and flags of its Config unread
    "-D__CUDA_RUNTIME_H__",  # skips nvcc's implicit header, which takes longer than most instances
    "-Xcicc", "--orig_src_path_name=instance",  # or a hash of the absolute path becomes part of symbols
)  # fmt: skip


@cache
def host_fma_flags() -> tuple[str, ...]:
    """Has an emulator fuse multiply-adds, as GPUs do. Its runtime refuses an x86 CPU that then cannot."""
    features = set(Path("/proc/cpuinfo").read_text().split())
    # g++ fuses only among its expensive optimisations, which -O1 leaves out; clang ignores that flag.
    fusing = ("-ffp-contract=fast", "-fexpensive-optimizations", "-Wno-ignored-optimization-argument")
    return (*fusing, "-mfma", "-mf16c") if {"fma", "f16c"} <= features else fusing


def architecture_flags(target: Target) -> tuple[str, ...]:
    if target.emulated:
        return (*EMULATOR_FLAGS, *host_fma_flags())
    if target.vendor == "amd":
        return (*AMD_FLAGS, f"--offload-arch={target.architecture}")
    return (*NVIDIA_FLAGS, *_gencode(target))


def _gencode(target: Target) -> tuple[str, ...]:
    return "-gencode", f"arch={target.architecture.replace('sm_', 'compute_')},code={target.architecture}"


def host_function_flags(target: Target) -> tuple[str, ...]:
    """For an instance that is compiled whole, host and device."""
    shared = ("-fPIC", "-fvisibility=hidden")
    own: tuple[str, ...]
    if target.emulated:
        own = ("-x", "c++", "-DKM_EMULATED", *shared)
    elif target.vendor == "amd":
        own = ("-x", "hip", f"--offload-arch={target.architecture}", *shared)
    else:
        own = ("-x", "cu", *_gencode(target), "-Xcompiler", ",".join(shared))
        own += ("--no-compress",)  # so that its resources can be read
    return (*own, "-std=c++17", "-O3", "-c")


def part_flags(target: Target) -> tuple[str, ...]:
    """For linking such instances. hipcc would look for a GPU unless it were given a target."""
    if target.emulated:
        return "-shared", "-Wl,-z,defs"
    if target.vendor == "amd":
        return "-shared", "-Wl,-z,defs", f"--offload-arch={target.architecture}"
    return "-shared", "--no-device-link", "-Xlinker", "-z,defs"


def device_flags(target: Target) -> tuple[str, ...]:
    return (
        *architecture_flags(target),
        "-std=c++17",
        *(f"-D{name}={value}" for name, value in target.macros.items()),
    )
