"""The files that let other builds use a library: its header, a CMake package and a pkg-config file.

They find each other by relative paths, so the output folder can be moved.
"""

from pathlib import Path
from typing import NamedTuple

from kernelmill.render.c_interface import public_header
from kernelmill.render.host import VERSION_SCRIPT
from kernelmill.render.text import render
from kernelmill.space.config.model import LibraryConfig
from kernelmill.space.model import Space
from kernelmill.version import VERSION


class LibraryNames(NamedTuple):
    """Without a `library_version` the three are one. With it, the last two are links to the first."""

    file: str
    soname: str
    to_link: str


def library_names(config: LibraryConfig) -> LibraryNames:
    plain, version = f"lib{config.name}.so", config.library_version
    if version is None:
        return LibraryNames(plain, plain, plain)
    return LibraryNames(f"{plain}.{version}", f"{plain}.{version.partition('.')[0]}", plain)


def link_flags(config: LibraryConfig) -> list[str]:
    """For a link in the folder that `write_tables` wrote. They go after the objects."""
    options = f"-Wl,-soname,{library_names(config).soname},--version-script,{VERSION_SCRIPT},--as-needed"
    return [options, "-Wl,-z,defs", "-ldl", "-pthread", *config.flags["link"]]


def package_files(space: Space, folder: Path) -> dict[str, bytes]:
    """By path relative to the output folder, which is `folder` or holds it."""
    name = space.config.name
    context = {
        "name": name,
        "library": library_names(space.config),
        "version": space.config.library_version or VERSION,
        # pkg-config reads its own folder as shell words, and has escaped only the spaces in it.
        "quote": '"' if "'" in str(folder) and " " not in str(folder) else "",
        "operators": list(space.blueprints),
        "targets": [target.name for target in space.targets],
    }
    files = {
        f"include/{name}.h": public_header(space),
        f"lib/cmake/{name}/{name}Config.cmake": render("Config.cmake", **context),
        f"lib/pkgconfig/{name}.pc": render("library.pc", **context),
    }
    if space.config.library_version:
        files[f"lib/cmake/{name}/{name}ConfigVersion.cmake"] = render("ConfigVersion.cmake", **context)
    return {path: text.encode() for path, text in files.items()}
