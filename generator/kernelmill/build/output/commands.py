"""compile_commands.json: how each instance is compiled, for editors and for other build systems."""

import json
import shlex
from collections.abc import Iterable

from kernelmill.build.units import Unit

COMPILE_COMMANDS = "compile_commands.json"


def object_name(instance: str, target: str) -> str:
    return f"{instance}.{target.replace(':', '-')}.o"


def compile_commands(units: Iterable[Unit]) -> bytes:
    starts: dict[tuple[tuple[str, str], tuple[str, ...]], tuple[str, str, bool]] = {}
    entries = []
    for unit in units:
        recipe, output = unit.recipe, object_name(unit.name, unit.target_name)
        if (key := (unit.group, recipe.flags)) not in starts:
            starts[key] = str(recipe.source.parent), recipe.command_start(), recipe.confuses_nvcc
        directory, start, by_name_alone = starts[key]
        source = recipe.source.name if by_name_alone else str(recipe.source)
        command = f"{start} {shlex.join([source, '-o', output])}"
        entry = {"directory": directory, "file": str(recipe.source), "command": command, "output": output}
        entries.append(json.dumps(entry))
    return "[\n{}\n]\n".format(",\n".join(entries)).encode()
