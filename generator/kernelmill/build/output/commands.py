"""compile_commands.json: how each instance is compiled, for editors and for other build systems."""

import json
import shlex
from collections.abc import Iterable

from kernelmill.build.units import Unit

COMPILE_COMMANDS = "compile_commands.json"


def object_name(instance: str, target: str) -> str:
    return f"{instance}.{target}.o"


def compile_commands(units: Iterable[Unit]) -> bytes:
    starts: dict[tuple[tuple[str, str], tuple[str, ...]], tuple[str, str]] = {}
    entries = []
    for unit in units:
        recipe, output = unit.recipe, object_name(unit.name, unit.target_name)
        if (key := (unit.group, recipe.flags)) not in starts:
            starts[key] = str(recipe.source.parent), recipe.command_start()
        directory, start = starts[key]
        # nvcc hands its arguments to a shell, so the folder's name is kept out of the source's.
        source = recipe.source.name if recipe.compiler.kind == "nvidia" else str(recipe.source)
        command = f"{start} {shlex.join([source, '-o', output])}"
        entry = {"directory": directory, "file": str(recipe.source), "command": command, "output": output}
        entries.append(json.dumps(entry))
    return "[\n{}\n]\n".format(",\n".join(entries)).encode()
