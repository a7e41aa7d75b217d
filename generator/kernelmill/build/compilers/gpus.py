"""The GPUs of this machine, and the targets to build when nobody names any."""

import ctypes
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

TARGETS_WITHOUT_GPU = ("emu-gfx942", "gfx942")
COMPUTE_CAPABILITY_ATTRIBUTES = (75, 76)  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR and _MINOR


@dataclass(frozen=True)
class Gpu:
    name: str
    architectures: tuple[str, ...]
    """The names of targets whose code it runs, its own first."""

    def target(self, known: Collection[str]) -> str | None:
        return next((name for name in self.architectures if name in known), None)


def find_gpus() -> list[Gpu]:
    return [*amd_gpus(), *nvidia_gpus()]


def default_targets(gpus: list[Gpu]) -> tuple[str, ...]:
    """The targets of the GPUs that are present, or else an emulator and its GPU."""
    from kernelmill.blueprint.targets import load_targets

    targets = (gpu.target(load_targets()) for gpu in gpus)
    return tuple(dict.fromkeys(filter(None, targets))) or TARGETS_WITHOUT_GPU


def amd_gpus(root: Path = Path("/")) -> Iterator[Gpu]:
    """Read from the kernel driver's topology, so ROCm need not be installed."""
    if not (root / "dev/kfd").exists():
        return
    for node in sorted(root.glob("sys/class/kfd/kfd/topology/nodes/*/properties")):
        try:
            properties = dict(line.split() for line in node.read_text().splitlines())
        except PermissionError:  # a device that this container was not given
            continue
        if version := int(properties.get("gfx_target_version", 0)):  # 0 for a CPU
            major, minor, stepping = version // 10000, version // 100 % 100, version % 100
            yield Gpu(f"AMD GPU on node {node.parent.name}", (f"gfx{major}{minor:x}{stepping:x}",))


def nvidia_gpus() -> Iterator[Gpu]:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return
    count = ctypes.c_int()
    if driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count)):
        return
    for ordinal in range(count.value):
        device, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
        name = ctypes.create_string_buffer(256)
        driver.cuDeviceGet(ctypes.byref(device), ordinal)
        driver.cuDeviceGetName(name, len(name), device)
        for value, attribute in zip((major, minor), COMPUTE_CAPABILITY_ATTRIBUTES, strict=True):
            driver.cuDeviceGetAttribute(ctypes.byref(value), attribute, device)
        yield Gpu(name.value.decode(), nvidia_architectures(major.value, minor.value))


def nvidia_architectures(major: int, minor: int) -> tuple[str, ...]:
    """A cubin also runs on the later minor versions of its major version, unless its name ends in `a`."""
    return f"sm_{major}{minor}a", *(f"sm_{major}{older}" for older in range(minor, -1, -1))
