"""The files that let other builds use a library: its header, a CMake package and a pkg-config file.

They find each other by relative paths, so the output folder can be moved.
"""

from kernelmill.render.c_interface import public_header
from kernelmill.render.host import library_file
from kernelmill.render.text import render
from kernelmill.space.model import Space
from kernelmill.version import VERSION


def package_files(space: Space) -> dict[str, bytes]:
    """By path relative to the output folder."""
    name = space.config.name
    context = {
        "name": name,
        "library": library_file(space.config),
        "version": VERSION,
        "operators": list(space.blueprints),
        "targets": [target.name for target in space.targets],
    }
    files = {
        f"include/{name}.h": public_header(space),
        f"lib/cmake/{name}/{name}Config.cmake": render("Config.cmake", **context),
        f"lib/pkgconfig/{name}.pc": render("library.pc", **context),
    }
    return {path: text.encode() for path, text in files.items()}
