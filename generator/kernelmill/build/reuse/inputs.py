"""Gathers what a finished build depended on, for the next one to check."""

from collections.abc import Iterable
from pathlib import Path

from kernelmill.build.reuse.digests import Digests
from kernelmill.build.reuse.fingerprint import Inputs
from kernelmill.paths import RUNTIME
from kernelmill.space.model import Space

GENERATOR_STAGES = ("blueprint", "space", "render", "build")


def build_inputs(space: Space, digests: Digests, linked: Iterable[Path], targets_follow_gpus: bool) -> Inputs:
    package = Path(__file__).parents[2]
    generator = [path for stage in GENERATOR_STAGES for path in (package / stage).rglob("*.*")]
    blueprints = space.blueprints.values()
    kernels = [kernel for blueprint in blueprints for kernel in blueprint.kernels.values()]
    python_folders = [blueprint.python.parent for blueprint in blueprints if blueprint.python]
    files = [
        *space.config.sources,
        *(kernel.host_function.template for kernel in kernels if kernel.host_function),
        *(path for folder in python_folders for path in folder.glob("*.py")),
        *(Path(word) for compiler, _ in digests.probes for word in compiler.argv if word.startswith("/")),
        *linked,
        *package.glob("*.py"),
        *(path for path in generator if path.suffix != ".pyc"),
        RUNTIME,  # a folder's time changes when it gains a source
    ]
    return Inputs(
        files,
        digests.stamps,
        digests.probes,
        python_folders,
        space.config.links,
        space.config.variables,
        targets_follow_gpus,
    )
