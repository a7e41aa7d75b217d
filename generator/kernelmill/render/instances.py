"""One `.hip` file for each instance.

Jinja renders each distinct line once. A file is then only a join of lines that are already there.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from kernelmill.blueprint.model import ELEMENT_BYTES, PIPELINE, Argument, Axis, Hook, Kernel
from kernelmill.render.added_arguments import added_struct
from kernelmill.render.files import open_folder
from kernelmill.render.host_functions import host_function_source
from kernelmill.render.text import render
from kernelmill.space.model import Instance, Row

SUFFIX = ".hip"


class Written(NamedTuple):
    changed: int
    removed: int


def instance_source(instance: Instance) -> str:
    if function := instance.kernel.host_function:
        return host_function_source(instance, function)
    return _renderer(instance.kernel).source(instance)


def instance_sources(instances: Iterable[Instance]) -> dict[str, str]:
    """Each instance's text, by file name."""
    return {instance.name + SUFFIX: instance_source(instance) for instance in instances}


def write_instances(sources: Mapping[str, str], path: Path) -> Written:
    """Make the folder hold these instances and no others. Files that kernelmill did not write stay."""
    with open_folder(path) as folder:
        changed = sum(folder.write(name, text.encode()) for name, text in sources.items())
        others = (name for name in folder.names - sources.keys() if name.endswith(SUFFIX) and name.isascii())
        stale = [name for name in others if folder.starts_with(name, _banner(name).encode())]
        for name in stale:
            folder.remove(name)
    return Written(changed, len(stale))


def _banner(file_name: str) -> str:
    """An instance's first line. It names the file, so that a user's renamed copy is not taken for ours."""
    return _frame("", "", (), ()).partition("\n")[0] % {"name": file_name.removesuffix(SUFFIX)}


@cache
def _frame(header: str, kernel_type: str, hooks: tuple[Hook, ...], added: tuple[Argument, ...]) -> str:
    """The file, as a format with `name` and `members` left open."""
    header, kernel_type = header.replace("%", "%%"), kernel_type.replace("%", "%%")
    headers = ["kernelmill/core/tensor.h"] * bool(added) + [hook.header for hook in hooks if hook.header]
    return render(
        "instance.hip",
        header=header,
        more_headers=dict.fromkeys(headers),
        type=kernel_type,
        hooks=hooks,
        added=added_struct("added_arguments", added) if hooks or added else "",
        name="%(name)s",
        members="%(members)s",
    )


class _Renderer:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._members: list[tuple[Axis, Callable[[Row], Hashable], dict[Hashable, str]]] = [
            (axis, self._key(_depends_on(kernel, axis)), {}) for axis in kernel.axes
        ]
        self._header_key = self._key(_header_axes(kernel))
        self._frames: dict[Hashable, str] = {}

    def source(self, instance: Instance) -> str:
        row = instance.values
        try:
            members = "".join([lines[key(row)] for _, key, lines in self._members])
            frame = self._frames[self._header_key(row)]
        except KeyError:
            self._learn(instance)
            return self.source(instance)
        return frame % {"name": instance.name, "members": members}

    def _learn(self, instance: Instance) -> None:
        self._frames[self._header_key(instance.values)] = _frame(
            instance.header,
            (instance.pipeline or self._kernel).type,
            self._kernel.hooks,
            self._kernel.added_arguments,
        )
        for axis, key, lines in self._members:
            if key(instance.values) not in lines:
                lines[key(instance.values)] = _member(instance, axis)

    def _key(self, names: Iterable[str]) -> Callable[[Row], Hashable]:
        """Picks from a row the values of these axes."""
        positions = [self._kernel.positions[name] for name in names]
        return itemgetter(*positions) if positions else lambda _: None


_renderer = cache(_Renderer)


def _header_axes(kernel: Kernel) -> list[str]:
    headers = [kernel.header, *(pipeline.header for pipeline in kernel.pipelines.values())]
    return re.findall(r"\{(\w+)\}", " ".join(headers)) + [PIPELINE] * bool(kernel.pipelines)


def _depends_on(kernel: Kernel, axis: Axis) -> list[str]:
    """The axes whose values shape this one's member: itself, and those that its fields or operands name."""
    if axis.a and axis.b:
        words: set[object] = set(re.findall(r"\w+", f"{axis.a.text} {axis.b.text}"))
    else:
        words = {field for record in axis.records.values() for field in record.values()}
    named = [other for other in kernel.axes if other.name in words and other is not axis]
    return [axis.name, *(name for other in named for name in _depends_on(kernel, other))]


def _member(instance: Instance, axis: Axis) -> str:
    value = instance[axis.name]
    if value is None:
        return ""
    if axis.kind == "warp_gemm":
        operands = instance.operands(axis.name)
        return render("member.hip", axis=axis, gemm=axis.warp_gemms[value], operands=operands)
    record = instance.record(axis.name) if axis.kind == "record" else {}
    fields = {
        name: field for name, field in record.items() if isinstance(field, int) or field in ELEMENT_BYTES
    }
    return render("member.hip", axis=axis, value=value, fields=fields)
