"""A hash of the device source of a kernel, by which a tuning table knows what it was measured on."""

import hashlib
import re
from collections.abc import Iterator
from functools import cache
from itertools import product
from pathlib import Path

from kernelmill import paths
from kernelmill.blueprint.model import Blueprint, Kernel, Target
from kernelmill.errors import spell

_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*"([^"\n]+)"', re.MULTILINE)
_COMMENT_OR_TOKEN = re.compile(rb'//[^\n]*|/\*.*?\*/|("(?:\\.|[^"\\\n])*"|\w+|[^\s\\])', re.DOTALL)


@cache
def _code(text: bytes) -> bytes:
    """Without what a formatter or a new comment changes: spacing, comments and the order of includes."""
    return b" ".join(filter(None, _COMMENT_OR_TOKEN.findall(_INCLUDE.sub(b"", text))))


def _headers(blueprint: Blueprint, kernel: Kernel, target: Target) -> Iterator[str]:
    usable = (p for p in kernel.pipelines.values() if all(target.features[need] for need in p.needs))
    foreign = {name for other in blueprint.targets.values() for name in other.pipelines} - {*target.pipelines}
    for header in (
        [p.header.replace("{pipeline}", p.name) for p in usable] if kernel.pipelines else [kernel.header]
    ):
        axes = [axis for axis in kernel.axes if f"{{{axis.name}}}" in header]
        for values in product(*(axis.values for axis in axes)):
            if foreign.isdisjoint(values):
                yield header.format_map({a.name: spell(v) for a, v in zip(axes, values, strict=True)})


def _foreign_folders(blueprint: Blueprint, target: Target) -> tuple[str, ...]:
    names = {other.vendor for other in blueprint.targets.values() if other.vendor != target.vendor}
    return tuple(f"kernelmill/arch/{name}/" for name in (names if target.emulated else (*names, "emu")))


@cache
def source_hash(blueprint: Blueprint, kernel: Kernel, target: Target) -> str:
    """Covers the kernel's headers and all that they include for this target, wherever the files lie."""
    roots, foreign = [paths.INCLUDE, *blueprint.include_dirs], _foreign_folders(blueprint, target)
    pending = [(name, paths.INCLUDE) for name in _headers(blueprint, kernel, target)]
    pending += [(hook.header, paths.INCLUDE) for hook in kernel.hooks if hook.header]
    digests: dict[Path, bytes] = {}
    if function := kernel.host_function:
        roots += function.include_dirs
        pending = [(path.name, path.parent) for path in (function.template, *function.included)]
        digests[Path()] = hashlib.sha256(
            repr(function.flags + sum((flags for _, flags in function.instance_flags), ())).encode()
        ).digest()
    while pending:
        name, folder = pending.pop()
        path = next((root / name for root in (folder, *roots) if (root / name).is_file()), None)
        if path and not name.startswith(foreign) and (path := path.resolve()) not in digests:
            text = path.read_bytes()
            digests[path] = hashlib.sha256(_code(text)).digest()
            pending += [(found.decode(errors="replace"), path.parent) for found in _INCLUDE.findall(text)]
    # The letter keeps YAML and spreadsheets from reading the digits as a number.
    return "s" + hashlib.sha256(b"".join(sorted(digests.values()))).hexdigest()[:15]
