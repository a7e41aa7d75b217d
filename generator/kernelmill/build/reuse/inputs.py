"""The files that shape a library, besides those that its compilers read."""

from collections.abc import Iterable
from pathlib import Path

from kernelmill.build.compilers.toolchain import Compiler
from kernelmill.paths import RUNTIME
from kernelmill.space.model import Space

GENERATOR_STAGES = ("blueprint", "space", "render", "build")


def python_folders(space: Space) -> list[Path]:
    """A library takes every Python file in these."""
    return [blueprint.python.parent for blueprint in space.blueprints.values() if blueprint.python]


def input_files(space: Space, compilers: Iterable[Compiler]) -> list[Path]:
    package = Path(__file__).parents[2]
    generator = [path for stage in GENERATOR_STAGES for path in (package / stage).rglob("*.*")]
    kernels = [kernel for blueprint in space.blueprints.values() for kernel in blueprint.kernels.values()]
    return [
        *space.config.sources,
        *(kernel.host_function.template for kernel in kernels if kernel.host_function),
        *(path for folder in python_folders(space) for path in folder.glob("*.py")),
        *(Path(compiler.argv[0]) for compiler in compilers),
        *(path for path in generator if path.suffix != ".pyc"),
        RUNTIME,  # a folder's time changes when it gains a source
    ]
