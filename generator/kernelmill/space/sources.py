"""A hash of the device source of a kernel, by which a tuning table knows what it was measured on."""

import hashlib
import re
from functools import cache
from itertools import product
from pathlib import Path

from kernelmill import paths
from kernelmill.blueprint.model import Blueprint, Kernel
from kernelmill.errors import spell

_INCLUDE = re.compile(rb'^[ \t]*#[ \t]*include[ \t]*"([^"\n]+)"', re.MULTILINE)


def _headers(kernel: Kernel) -> list[str]:
    axes = [axis for axis in kernel.axes if f"{{{axis.name}}}" in kernel.header]
    return [
        kernel.header.format_map({axis.name: spell(value) for axis, value in zip(axes, values, strict=True)})
        for values in product(*(axis.values for axis in axes))
    ]


@cache
def source_hash(blueprint: Blueprint, kernel: Kernel) -> str:
    """Covers the kernel's headers and all that they include, wherever the files lie."""
    roots = [paths.INCLUDE, *blueprint.include_dirs]
    pending = [(name, paths.INCLUDE) for name in _headers(kernel)]
    digests: dict[Path, bytes] = {}
    if function := kernel.host_function:
        roots += function.include_dirs
        pending = [(function.template.name, function.template.parent)]
        digests[Path()] = hashlib.sha256(repr(function.flags).encode()).digest()
    while pending:
        name, folder = pending.pop()
        path = next((root / name for root in (folder, *roots) if (root / name).is_file()), None)
        if path and (path := path.resolve()) not in digests:
            text = path.read_bytes().replace(b"\r\n", b"\n")
            digests[path] = hashlib.sha256(text).digest()
            pending += [(found.decode(errors="replace"), path.parent) for found in _INCLUDE.findall(text)]
    # The letter keeps YAML and spreadsheets from reading the digits as a number.
    return "s" + hashlib.sha256(b"".join(sorted(digests.values()))).hexdigest()[:15]
