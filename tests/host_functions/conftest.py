"""A host function in plain C++, which an emulator target runs, in one route with a device kernel."""

import shutil
from pathlib import Path

import pytest

from kernelmill.build.driver import build
from kernelmill.build.request import BuildRequest

PROJECT = Path(__file__).with_name("project")


class Project:
    def __init__(self, folder):
        self.folder, self.out = shutil.copytree(PROJECT, folder), folder / "out"

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new))

    def build(self, **options):
        return build(BuildRequest(self.folder / "library.yaml", self.out, **options))

    def parts(self):
        return sorted((self.out / "lib").glob("libkernelmill.*.so"))


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "my project")


@pytest.fixture(scope="session")
def built(build_library):
    return build_library(PROJECT / "library.yaml")
