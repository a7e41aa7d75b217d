"""`scons`, the command group and the wheel."""

import os
import subprocess
import sys
import zipfile

import pytest
from click.testing import CliRunner

from kernelmill.cli.main import COMMANDS, main
from kernelmill.paths import DATA_ROOT


def scons(project, *arguments):
    argv = [
        sys.executable,
        "-m",
        "SCons",
        "-f",
        DATA_ROOT / "SConstruct",
        f"config={project.config}",
        *arguments,
    ]
    return subprocess.run(argv, cwd=project.folder, capture_output=True, text=True)


def test_scons_and_the_command_build_the_same_library(project, monkeypatch):
    result = scons(project, "target=gfx942", "only=value == 1", "only=kernel == 'clear'")
    assert result.returncode == 0 and "1 compiled" in result.stderr
    assert [path.name for path in project.folder.glob("instances/project/*.hip")] == ["clear_1.hip"]
    monkeypatch.chdir(project.folder)
    assert project.build(only="(value == 1) and (kernel == 'clear')", out=None).up_to_date
    assert project.build_one().compiled == 0
    assert (
        project.library.read_bytes() == (project.folder / "build/project/lib/libkernelmill.so").read_bytes()
    )

    project.append("include/clear.h", "#error broken\n")
    failed = scons(project, "target=gfx942", "only=value == 1")
    assert failed.returncode != 0 and "repeat it with" in failed.stderr and "Traceback" not in failed.stderr


@pytest.mark.parametrize("option", ["-n", "-c", "-h"])
def test_scons_writes_nothing_when_it_is_not_to_build(project, option):
    before = set(project.folder.rglob("*"))
    assert scons(project, "target=gfx942", option).returncode == 0
    assert set(project.folder.rglob("*")) == before


def test_scons_cleans_only_what_a_build_published(project):
    project.build_one()
    header = project.out / "include/kernelmill.h"
    header.write_text("mine")
    assert scons(project, f"out={project.out}", "-c").returncode == 0
    assert header.exists() and not project.library.exists()


def test_every_command_has_help_and_a_misspelt_one_gets_a_hint():
    for name in COMMANDS:
        assert CliRunner().invoke(main, [name, "--help"]).exit_code == 0
    result = CliRunner().invoke(main, ["biuld"])
    assert result.exit_code == 2 and "Did you mean 'build'?" in result.stderr


def test_the_wheel_builds_from_any_folder_and_nothing_is_written_into_it(project, tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path]
    subprocess.run(command, cwd=DATA_ROOT, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    site = tmp_path / "site"
    install = ["install", "--quiet", "--no-index", "--no-deps", "--no-compile", "--target", site, wheel]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, capture_output=True)
    assert "kernelmill/data/configs/targets.yaml" in zipfile.ZipFile(wheel).namelist()

    def contents():
        return {
            path: path.stat().st_mtime_ns
            for path in site.rglob("*")
            if "__pycache__" not in path.parts and path.is_file()
        }

    before = contents()
    environment = {**os.environ, "PYTHONPATH": str(site)}
    with project.start("--only", "value == 1", cwd=tmp_path, env=environment) as process:
        assert process.wait() == 0, process.stderr.read()
    assert str(site) in (project.out / ".kernelmill/fingerprint.json").read_text()
    assert str(DATA_ROOT / "include") not in (project.out / ".kernelmill/fingerprint.json").read_text()
    assert contents() == before
    installed = project.library.read_bytes()
    assert project.build(only="value == 1").compiled == 0
    assert project.library.read_bytes() == installed
