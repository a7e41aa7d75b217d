"""A kernel whose instances are host functions that launch themselves, as CK's and CUTLASS's do."""

from importlib.util import find_spec
from itertools import product
from pathlib import Path

from kernelmill.blueprint.file_format import CodeSection, KernelSection
from kernelmill.blueprint.model import HostFunction
from kernelmill.blueprint.yaml_file import Document
from kernelmill.errors import InputError

IN_PACKAGE = "python:"


def read_host_function(kernel: KernelSection, document: Document) -> HostFunction | None:
    """None for a device kernel. Checks that the kernel is of exactly one kind."""
    section = kernel.host_function
    parts: list[tuple[CodeSection, Document]] = [
        (pipeline, document / "pipelines" / name) for name, pipeline in kernel.pipelines.items()
    ]
    for (part, entry), key in product(parts or [(kernel, document)], ("header", "type")):
        given = getattr(part, key) or getattr(kernel, key)
        if section and given:
            raise InputError(f"{key} is for a device kernel; a host_function has a template", entry.at(key))
        if not section and not given:
            raise InputError(f"key '{key}' is missing", entry.at())
    if section is None:
        return None
    document /= "host_function"
    template = document.existing(section.template, "template")
    folders = (_folder(name, document / "include_dirs" / i) for i, name in enumerate(section.include_dirs))
    return HostFunction(template, tuple(folders), tuple(section.flags), tuple(section.link_flags))


def _folder(name: str, document: Document) -> Path:
    """Headers that come in a wheel are named by their package, since its place differs between machines."""
    if not name.startswith(IN_PACKAGE):
        return document.existing(name, folder=True)
    package, _, inside = name.removeprefix(IN_PACKAGE).partition("/")
    spec = find_spec(package) if package.isidentifier() else None
    if spec is None or not spec.submodule_search_locations:
        raise InputError(f"the Python package '{package}' is not installed; install it", document.at())
    return document.existing(str(Path(next(iter(spec.submodule_search_locations)), inside)), folder=True)
