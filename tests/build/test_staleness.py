"""After any change that a compile depends on, a build gives what one without the cache gives."""

import os
import random
import shutil

import pytest

from kernelmill.build.compilers.toolchain import find_compiler

TARGETS = ("gfx942", "emu-gfx942")
FOLDERS = ("first", "A", "B", "C", "D", "system")
HEADERS = ("plain.h", "sub/outer.h", "inner.h", "sub/inner.h", "extra.h")
KERNEL = """#include <plain.h>
#include "sub/outer.h"
#if __has_include(<extra.h>)
constexpr int kExtra = 1;
#else
constexpr int kExtra = 0;
#endif
#ifndef WRAPPED
#define WRAPPED 0
#endif
"""
VALUE = "k_plain + 100 * k_outer + 10000 * k_inner + 1000000 * WRAPPED + 100000000 * kExtra"


class World:
    """A kernel whose code shows which headers it found, and by which compiler.

    The search goes through `first`, the link `cur`, CPATH, `system` (-isystem) and `last`, which has all.
    """

    def __init__(self, project, monkeypatch):
        self.project, self.environment, self.version = project, monkeypatch, 0
        self.folder = folder = project.folder
        monkeypatch.chdir(folder)
        for name in (*FOLDERS, "last"):
            (folder / name / "sub").mkdir(parents=True)
        for header in HEADERS[:3]:
            self.write("last", header)
        self.point_link("A")
        project.replace("fill.yaml", "[include]", "[first, cur, include]")
        project.replace("include/clear.h", "template", f"{KERNEL}template")
        project.replace("include/clear.h", "= 0; }", f"= {VALUE}; }}")
        project.append("library.yaml", f"flags: [-isystem, {folder}/system, -idirafter, {folder}/last]\n")
        # The wrapper never changes, and nor does the version of the compiler behind it.
        self.compiler = find_compiler(None).argv[0]
        self.change_compiler()
        (folder / "c++").write_text(f'#!/bin/sh\nexec {folder}/behind "$@"\n')
        (folder / "c++").chmod(0o755)
        monkeypatch.setenv("KERNELMILL_CXX", str(folder / "c++"))

    def write(self, folder, header):
        self.version += 1
        include = '#include "inner.h"\n' * (header == "sub/outer.h")
        name = header.removeprefix("sub/").removesuffix(".h")
        (self.folder / folder / header).write_text(f"{include}constexpr int k_{name} = {self.version};\n")

    def remove(self, folder, header):
        (self.folder / folder / header).unlink(missing_ok=True)

    def point_link(self, folder):
        (self.folder / "cur").unlink(missing_ok=True)
        (self.folder / "cur").symlink_to(folder)

    def set_variable(self, name, *folders):
        self.environment.setenv(name, ":".join(folders))

    def change_compiler(self):
        self.version += 1
        (self.folder / "behind").write_text(
            f'#!/bin/sh\nexec {self.compiler} -DWRAPPED={self.version} "$@"\n'
        )
        (self.folder / "behind").chmod(0o755)

    def build(self, targets=TARGETS, **options):
        """Each target's code."""
        result = self.project.build_one(targets=targets, **options)
        return (result.out / "lib/libkernelmill.so").read_bytes(), result


@pytest.fixture
def world(device_only, monkeypatch):
    return World(device_only, monkeypatch)


def test_each_kind_of_change_is_compiled(world):
    world.write("B", "plain.h")
    world.write("C", "inner.h")
    world.write("D", "inner.h")
    changes = [
        (world.write, "system", "plain.h"),  # hides a later one
        (world.write, "system", "plain.h"),  # an edit behind -isystem
        (world.point_link, "B"),
        (world.set_variable, "CPATH", "C"),
        (world.set_variable, "CPATH", "D"),
        (world.write, "last", "sub/inner.h"),  # beside the header that includes it
        (world.write, "first", "extra.h"),  # only asked after
    ]
    seen = [world.build()[0]]
    assert world.build()[1].up_to_date
    for change, *arguments in changes:
        change(*arguments)
        library, result = world.build()
        assert result.compiled == len(TARGETS) and library not in seen, arguments
        seen.append(library)
    world.change_compiler()
    library, result = world.build()
    assert result.compiled == 1 and library not in seen


def test_random_changes_leave_a_build_equal_to_one_without_the_cache(world):
    generator = random.Random(int(os.environ.get("KERNELMILL_TEST_SEED", 0)))
    pick = generator.choice
    changes = [
        lambda: (world.write, pick([*FOLDERS, "last"]), pick(HEADERS)),
        lambda: (world.write, pick(FOLDERS), pick(HEADERS)),
        lambda: (world.remove, *pick(present).relative_to(world.folder).as_posix().split("/", 1)),
        lambda: (world.point_link, pick("ABC")),
        lambda: (
            world.set_variable,
            pick(["CPATH", "CPLUS_INCLUDE_PATH"]),
            *generator.sample("BCD", pick([0, 1, 2])),
        ),
        lambda: (world.change_compiler,),
    ]
    for folder in "ABCD":
        world.write(folder, pick(HEADERS))
        world.write(folder, pick(HEADERS))
    target, done = (pick(TARGETS),), []
    world.build(target)
    for _ in range(int(os.environ.get("KERNELMILL_TEST_STEPS", 10))):
        present = sorted(path for folder in FOLDERS for path in (world.folder / folder).rglob("*.h"))
        change, *arguments = pick(changes if present else changes[:2])()
        change(*arguments)
        done.append((change.__name__, *arguments))
        assert (
            world.build(target)[0] == world.build(target, out=world.folder / "fresh", use_cache=False)[0]
        ), done


def test_a_library_that_the_link_reads_is_an_input(project):
    def write_library(symbol):
        script.write_text(f"{symbol} = 1;\n")  # a linker script may stand in for a library

    script = project.folder / "libmine.so"
    write_library("first_symbol")
    project.append("library.yaml", f"flags: {{link: [-L{project.folder}, -lmine]}}\n")
    project.build_one()
    write_library("other_symbol")
    assert b"other_symbol" in project.build_one().library.read_bytes()


def test_a_compiler_that_appears_earlier_on_the_path_is_used(device_only, tmp_path, monkeypatch):
    for name in ("KERNELMILL_CXX", "CXX"):
        monkeypatch.delenv(name, raising=False)
    real, first = shutil.which("c++"), tmp_path / "bin/c++"
    first.parent.mkdir()
    monkeypatch.setenv("PATH", f"{first.parent}:{os.environ['PATH']}")
    device_only.build_one("emu-gfx942")
    first.write_text(f'#!/bin/sh\nexec {real} -O2 "$@"\n')
    first.chmod(0o755)
    assert device_only.build_one("emu-gfx942").compiled == 1
