"""The file of a host-function instance: the user's template, rendered in a sandbox, inside a frame."""

import traceback
from functools import lru_cache
from pathlib import Path

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

from kernelmill.blueprint.model import Axis, HostFunction, Value
from kernelmill.errors import InputError, Location, spell
from kernelmill.render.text import render
from kernelmill.space.model import Instance

MAX_CHARACTERS = 2**20  # of a template, and of what it renders
_FILE_NAME = "<template>"  # what Jinja's tracebacks call a template made from a string


class _Record(str):
    """A record axis's value. It prints and compares as its name, and has its fields as attributes."""


def host_function_source(instance: Instance, function: HostFunction) -> str:
    axes = {a.name: _value(instance, a) for a in instance.kernel.axes if instance[a.name] is not None}
    template, body = _template(function.template, function.template.stat().st_mtime_ns), []
    try:
        size = 0
        for piece in template.generate(axes, name=instance.name):
            if (size := size + len(piece)) > MAX_CHARACTERS:
                raise ValueError(f"it renders more than {MAX_CHARACTERS} characters")
            body.append(piece)
    except Exception as error:  # whatever the user's expressions raise
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == _FILE_NAME]
        known = f"; the names are {', '.join(['name', *axes])}" * isinstance(error, jinja2.UndefinedError)
        location = Location(str(function.template), (lines[-1] or 0) if lines else 0)
        raise InputError(f"cannot render {instance.name}: {error}{known}", location) from None
    return render("host_function.hip", instance=instance, body="".join(body).strip())


def _value(instance: Instance, axis: Axis) -> Value | None:
    if not axis.records:
        return instance[axis.name]
    record = _Record(instance[axis.name])
    vars(record).update(instance.record(axis.name))
    return record


@lru_cache(maxsize=64)
def _template(path: Path, changed_at: int) -> jinja2.Template:
    """`changed_at` only keeps the cache from answering with an older text."""
    environment = ImmutableSandboxedEnvironment(
        loader=jinja2.DictLoader({}),
        undefined=jinja2.StrictUndefined,
        finalize=spell,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    if path.stat().st_size > MAX_CHARACTERS:
        raise InputError(f"is larger than {MAX_CHARACTERS} bytes", Location(str(path)))
    try:
        return environment.from_string(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError("is not UTF-8; save it as that", Location(str(path))) from None
    except RecursionError:
        raise InputError("is nested too deeply", Location(str(path))) from None
    except jinja2.TemplateSyntaxError as error:
        raise InputError(f"not valid Jinja: {error.message}", Location(str(path), error.lineno)) from None
