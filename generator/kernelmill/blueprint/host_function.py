"""A kernel whose instances are host functions that launch themselves, as CK's and CUTLASS's do."""

from importlib.util import find_spec
from itertools import product
from pathlib import Path

from kernelmill.blueprint.file_format import CodeSection, KernelSection
from kernelmill.blueprint.model import Expression, HostFunction
from kernelmill.blueprint.yaml_file import Document, check_exists
from kernelmill.errors import InputError, Location

IN_PACKAGE = "python:"
MAX_CHARACTERS = 2**20  # of a template, and of what it renders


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
    return HostFunction(
        template=template,
        included=_included(template),
        include_dirs=tuple(folders),
        flags=tuple(section.flags),
        instance_flags=tuple(
            (Expression(entry.when, document.at("instance_flags", index, "when")), tuple(entry.flags))
            for index, entry in enumerate(section.instance_flags)
        ),
        link_flags=tuple(section.link_flags),
    )


def read_template(path: Path) -> str:
    if path.stat().st_size > MAX_CHARACTERS:
        raise InputError(f"is larger than {MAX_CHARACTERS} bytes", Location(str(path)))
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("is not UTF-8; save it as that", Location(str(path))) from None


def _included(template: Path) -> tuple[Path, ...]:
    """The templates that it includes, imports or extends, so that a build knows them before it renders."""
    import jinja2
    from jinja2 import nodes

    found = [template]
    for path in found:  # it grows
        try:
            tree = jinja2.Environment().parse(read_template(path))
        except RecursionError:
            raise InputError("is nested too deeply", Location(str(path))) from None
        except jinja2.TemplateSyntaxError as error:
            raise InputError(f"not valid Jinja: {error.message}", Location(str(path), error.lineno)) from None
        for node in tree.find_all((nodes.Include, nodes.Import, nodes.FromImport, nodes.Extends)):
            name, location = getattr(vars(node)["template"], "value", None), Location(str(path), node.lineno)
            if (
                not isinstance(name, str)
                or Path(name).is_absolute()
                or ".." in Path(name).parts
                or "\0" in name
            ):
                raise InputError(f"name a template in quotes, by its path inside {template.parent}", location)
            check_exists(template.parent / name, location)
            found += [template.parent / name] * (template.parent / name not in found)
    return tuple(found[1:])


def _folder(name: str, document: Document) -> Path:
    """Headers that come in a wheel are named by their package, since its place differs between machines."""
    if not name.startswith(IN_PACKAGE):
        return document.existing(name, folder=True)
    package, _, inside = name.removeprefix(IN_PACKAGE).partition("/")
    spec = find_spec(package) if package.isidentifier() else None
    if spec is None or not spec.submodule_search_locations:
        raise InputError(f"the Python package '{package}' is not installed; install it", document.at())
    return document.existing(str(Path(next(iter(spec.submodule_search_locations)), inside)), folder=True)
