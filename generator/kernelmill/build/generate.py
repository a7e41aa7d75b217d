"""Writes a library's instance files and the commands that compile them, and compiles nothing."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from kernelmill.build.compilers.toolchain import compiler_or_usual
from kernelmill.build.output.commands import COMPILE_COMMANDS, compile_commands
from kernelmill.build.output.folder import foreign_instances, locked, publish, scratch_folder
from kernelmill.build.output.ledger import foreign_files
from kernelmill.build.request import HOST_FOLDER
from kernelmill.build.units import Toolchain
from kernelmill.render.instances import Written, instance_sources, write_instances
from kernelmill.space.model import Space


def generate(space: Space, out: Path, instances_folder: Path, say: Callable[[str], None]) -> Written:
    def in_the_way() -> list[Path]:
        return foreign_files(out, [COMPILE_COMMANDS]) + foreign_instances(instances_folder, sources)

    sources = instance_sources(space.instances().values())
    with locked(out, say, in_the_way), scratch_folder(out) as stage, ThreadPoolExecutor(1) as pool:
        # Looking for compilers is mostly waiting for them, so it goes on beside the writing.
        search = pool.submit(Toolchain, space, compiler_or_usual)
        written = write_instances(sources, instances_folder)
        toolchain = search.result()
        if toolchain.host_functions:
            toolchain.host_units(out / HOST_FOLDER)  # for the headers that they include
        units = toolchain.instance_units(instances_folder, out / HOST_FOLDER)
        (stage / COMPILE_COMMANDS).write_bytes(compile_commands(units))
        publish(stage, out, library=None)
    return written
