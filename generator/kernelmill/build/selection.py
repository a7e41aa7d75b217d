"""From what a command line gives (CONFIG, --target, --only) to the library's instances."""

from collections.abc import Sequence
from pathlib import Path

from kernelmill.build.compilers.gpus import default_targets, find_gpus
from kernelmill.space.config.load import load_config
from kernelmill.space.library import enumerate_library
from kernelmill.space.model import Space


def select_space(config: str | Path, targets: Sequence[str] = (), only: str | None = None) -> Space:
    """Enumerate for `targets`, else for the config's, else for the GPUs that are present."""
    loaded = load_config(config)
    return enumerate_library(loaded, targets or loaded.targets or default_targets(find_gpus()), only)
