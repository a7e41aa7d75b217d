"""compile_commands.json: how each instance is compiled, for editors and for other build systems."""

import json
import shlex
import uuid
from collections.abc import Iterable

from kernelmill.build.units import Unit

COMPILE_COMMANDS = "compile_commands.json"


def object_name(instance: str, target: str) -> str:
    return f"{instance}.{target.replace(':', '-')}.o"


def compile_commands(units: Iterable[Unit]) -> bytes:
    """A kernel's entries differ only in the instance's name, so the rest is quoted and encoded once."""
    pieces: dict[tuple[str, str, tuple[str, ...]], list[bytes]] = {}
    text, separator = bytearray(b"[\n"), b""  # grown in place, since it can reach 100 MB
    for unit in units:
        if not (around_name := pieces.get(key := (unit.target_name, unit.kernel, unit.recipe.flags))):
            mark = uuid.uuid4().hex
            around_name = pieces[key] = json.dumps(_entry(unit, mark)).encode().split(mark.encode())
        text += separator + unit.name.encode().join(around_name)
        separator = b",\n"
    text += b"\n]\n"
    return bytes(text)


def _entry(unit: Unit, name: str) -> dict[str, str]:
    recipe = unit.recipe._replace(file_name=f"{name}.hip")
    output = object_name(name, unit.target_name)
    files = [recipe.file_name if recipe.confuses_nvcc else recipe.source, "-o", output]
    command = f"{recipe.command_start()} {shlex.join(files)}"
    return {"directory": str(recipe.folder), "file": recipe.source, "command": command, "output": output}
