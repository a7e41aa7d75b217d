"""Renders the project's templates into a new folder."""

from pathlib import Path

import jinja2

from kernelmill.errors import InputError, Location
from kernelmill.new.names import check_operator_name
from kernelmill.paths import OPERATORS
from kernelmill.user_files import write_output

TEMPLATES = Path(__file__).with_name("project")


def write_project(folder: Path, parent: str | None = None) -> list[Path]:
    """The operator takes the folder's name, or is a variant of the shipped `parent`. Returns the files."""
    variants = {path.name: path for path in sorted(OPERATORS.glob("*/new/*"))}
    if parent is not None and parent not in variants:
        raise InputError(f"'{parent}' has no variants; give {' or '.join(variants)}", Location("--from"))
    name = folder.name
    check_operator_name(name)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists; choose another name")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(variants[parent] if parent else TEMPLATES),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
    )
    written = []
    for template in environment.list_templates(["j2"]):
        # Headers go in a folder of the operator's name, so that several projects can share a library.
        path = folder / template.removesuffix(".j2").replace("include/", f"include/{name}/")
        write_output(path, environment.get_template(template).render(name=name).encode())
        written.append(path)
    return written
