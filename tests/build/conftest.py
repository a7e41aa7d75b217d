"""A copy of a tiny project for each test, with a cache of its own and a compiler that can be made to fail."""

import csv
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from click.testing import CliRunner

from kernelmill.blueprint.targets import load_targets
from kernelmill.build.compilers.compile import Compiled, run_compiler
from kernelmill.build.compilers.toolchain import ZIG_WHEEL, find_compiler
from kernelmill.build.driver import build
from kernelmill.build.request import BuildRequest
from kernelmill.build.scheduling.objects import Objects
from kernelmill.build.selection import select_space
from kernelmill.build.units import Toolchain
from kernelmill.cli.main import main

ONE_INSTANCE = "kernel == 'clear' and value == 1"
SOURCES = Path(__file__).with_name("project")


class Project:
    """The operator `fill` has ten instances: eight of the kernel `fill` and two of `clear`."""

    def __init__(self, folder):
        self.folder = Path(shutil.copytree(SOURCES, folder))
        self.config = self.folder / "library.yaml"
        self.out = self.folder / "out"

    def build_one(self, target="gfx942", **options):
        """Only the instance `clear_1`."""
        return self.build(target, only=ONE_INSTANCE, **options)

    @property
    def library(self):
        return self.out / "lib/libkernelmill.so"

    def build(self, target="gfx942", **options):
        return build(BuildRequest(self.config, **{"out": self.out, "targets": (target,), **options}))

    def arguments(self, *options):
        return ["build", str(self.config), "--target", "gfx942", "--out", str(self.out), *options]

    def run(self, *options):
        return CliRunner().invoke(main, self.arguments(*options), catch_exceptions=False)

    def start(self, *options, **popen):
        argv = [sys.executable, "-m", "kernelmill", *self.arguments(*options)]
        return subprocess.Popen(argv, stderr=subprocess.PIPE, text=True, start_new_session=True, **popen)

    def append(self, name, text):
        with (self.folder / name).open("a") as file:
            file.write(text)

    def replace(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new))

    def manifest(self):
        with (self.out / "manifest.csv").open() as file:
            return list(csv.DictReader(file))


@pytest.fixture(scope="session")
def host_cache(shared_cache, tmp_path_factory):
    """A cache that holds the project's host objects, which cost more than all its instances."""
    folder = Path(shared_cache, "host-objects")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KERNELMILL_CACHE", str(folder))
        Project(tmp_path_factory.mktemp("host") / "project").build("emu-gfx90a", only="kernel == 'clear'")
    return folder


@pytest.fixture
def cache(host_cache, tmp_path, monkeypatch):
    monkeypatch.setenv("KERNELMILL_CACHE", str(shutil.copytree(host_cache, tmp_path / "cache")))
    return tmp_path / "cache"


@pytest.fixture
def new_project(cache, monkeypatch):
    monkeypatch.setenv("KERNELMILL_AMD_CLANG", ZIG_WHEEL)
    return Project


@pytest.fixture
def project(new_project, tmp_path):
    return new_project(tmp_path / "project")


@pytest.fixture
def before_compiling(project, tmp_path, monkeypatch):
    """`before_compiling(pattern, commands)`: the AMD compiler runs those first, for the files that match."""
    real = find_compiler(load_targets()["gfx942"])
    hook, wrapper = tmp_path / "hook.sh", tmp_path / "clang"
    hook.write_text("")
    wrapper.write_text(f'#!/bin/sh\n. {shlex.quote(str(hook))}\nexec {shlex.join(real.argv)} "$@"\n')
    wrapper.chmod(0o755)
    for name, value in {**real.environment, "KERNELMILL_AMD_CLANG": os.fspath(wrapper)}.items():
        monkeypatch.setenv(name, value)
    return lambda pattern, commands: hook.write_text(f'case "$*" in *{pattern}*) {commands};; esac\n')


@pytest.fixture
def reached(tmp_path):
    """`reached()` returns once a compiler has made the file `reached` in the test's folder."""

    def wait():
        deadline = time.monotonic() + 600
        while not (tmp_path / "reached").exists():
            assert time.monotonic() < deadline, "no compiler got that far"
            time.sleep(0.02)

    return wait


@pytest.fixture(scope="session")
def host_objects(host_cache, tmp_path_factory):
    """The project's compiled host code, by the name of its source."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KERNELMILL_CACHE", str(host_cache))
        objects = Objects(use_cache=True, verbose=False, say=print)
        toolchain = Toolchain(select_space(SOURCES / "library.yaml", ["emu-gfx90a"]), find_compiler)
        assert not objects.look_up(toolchain.host_units(tmp_path_factory.mktemp("host")))
    return {unit.name: artifact for unit, artifact in objects.artifacts.items()}


@pytest.fixture
def device_only(project, host_objects, monkeypatch):
    """The project, for a test about instances: whatever the cache says, host code is not compiled again."""

    def run(recipe, *rest):
        return (
            run_compiler(recipe, *rest) if recipe.target else Compiled(host_objects[recipe.file_name], (), "")
        )

    monkeypatch.setattr("kernelmill.build.session.run_compiler", run)
    return project
