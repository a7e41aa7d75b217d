"""The file of a host-function instance: the user's template, rendered in a sandbox, inside a frame."""

import traceback
from functools import lru_cache
from pathlib import Path

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

from kernelmill.blueprint.host_function import MAX_CHARACTERS, read_template
from kernelmill.blueprint.model import Axis, HostFunction, Value
from kernelmill.blueprint.symbols import target_fields
from kernelmill.errors import InputError, Location, spell
from kernelmill.render.text import render
from kernelmill.space.model import Instance, Placement


class _Record(str):
    """A record axis's value, or the target. It prints and compares as its name, and has fields."""

    def __new__(cls, name: object, fields: dict[str, object]) -> "_Record":
        record = super().__new__(cls, name)
        vars(record).update(fields)
        return record


def host_function_source(instance: Instance, function: HostFunction) -> str:
    """One file serves all targets. Where the template makes them differ, it has a section for each."""
    bodies: dict[str, list[str]] = {}
    for placement in instance.placements:
        bodies.setdefault(_body(instance, function, placement), []).append(placement.macro)
    return render("host_function.hip", instance=instance, bodies=bodies)


def _body(instance: Instance, function: HostFunction, placement: Placement) -> str:
    names = {a.name: _value(instance, a) for a in instance.kernel.axes if instance[a.name] is not None}
    target = _Record(placement.target.plain_name, target_fields(placement.target))
    names = {"name": instance.name, "target": target, **names, **placement.lets}
    files = (function.template, *function.included)
    environment = _environment(function.template.parent, files, tuple(p.stat().st_mtime_ns for p in files))
    pieces, size = [], 0
    try:
        for piece in environment.get_template(function.template.name).generate(names):
            if (size := size + len(piece)) > MAX_CHARACTERS:
                raise ValueError(f"it renders more than {MAX_CHARACTERS} characters")
            pieces.append(piece)
    except Exception as error:  # whatever the user's expressions raise
        frames = [f for f in traceback.extract_tb(error.__traceback__) if Path(f.filename) in files]
        location = (
            Location(frames[-1].filename, frames[-1].lineno or 0) if frames else Location(str(files[0]))
        )
        known = f"; the names are {', '.join(names)}" * isinstance(error, jinja2.UndefinedError)
        raise InputError(f"cannot render {instance.name}: {error}{known}", location) from None
    return "".join(pieces).strip()


def _value(instance: Instance, axis: Axis) -> Value | None:
    value = instance[axis.name]
    return _Record(value, dict(instance.record(axis.name))) if axis.records else value


def _printed(value: object) -> str:
    return ", ".join(map(spell, value)) if isinstance(value, tuple) else spell(value)


@lru_cache(maxsize=64)
def _environment(folder: Path, files: tuple[Path, ...], changed_at: tuple[int, ...]) -> jinja2.Environment:
    """It loads no other files. `changed_at` only keeps the cache from answering with older texts."""

    def load(name: str) -> tuple[str, str, None] | None:
        return (read_template(folder / name), str(folder / name), None) if folder / name in files else None

    return ImmutableSandboxedEnvironment(
        loader=jinja2.FunctionLoader(load),
        undefined=jinja2.StrictUndefined,
        finalize=_printed,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
