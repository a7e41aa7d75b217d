"""A build replaces only what kernelmill wrote."""

import os
import resource
import shutil

import pytest
from click.testing import CliRunner

from kernelmill.cli.main import main
from kernelmill.errors import InputError

OUTPUTS = (
    "include/kernelmill.h",
    "lib/libkernelmill.so",
    "lib/pkgconfig/kernelmill.pc",
    "lib/cmake/kernelmill/kernelmillConfig.cmake",
    "share/kernelmill/library.json",
    "manifest.csv",
    "compile_commands.json",
    "instances/clear_1.hip",
)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def generate(project):
    return CliRunner().invoke(main, ["generate", *project.arguments()[1:]])


def test_the_users_files_are_all_named_and_nothing_is_written(project):
    for name in OUTPUTS:
        (project.out / name).parent.mkdir(parents=True, exist_ok=True)
        (project.out / name).write_text("mine")
    before = contents(project.out)
    for result, names in ((project.run(), OUTPUTS), (generate(project), OUTPUTS[-2:])):
        assert result.exit_code == 2
        assert {name for name in OUTPUTS if f"{name} is not kernelmill's" in result.stderr} == set(names)
        assert contents(project.out) == before


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: path.symlink_to("elsewhere")])
@pytest.mark.parametrize("name", ["manifest.csv", "instances/clear_1.hip"])
def test_what_is_no_plain_file_is_the_users(project, make, name):
    (project.out / "instances").mkdir(parents=True)
    make(project.out / name)
    with pytest.raises(InputError, match=f"{name} is not kernelmill's"):
        project.build_one("emu-gfx942")


def test_a_published_file_is_known_without_the_state_folder_until_it_is_changed(project):
    project.build_one()
    shutil.rmtree(project.out / ".kernelmill")
    assert generate(project).exit_code == 0 and project.library.exists()
    assert project.build_one().cached == 1
    project.append("out/include/kernelmill.h", "// my note\n")
    with pytest.raises(InputError, match=r"kernelmill\.h is not kernelmill's, or has been changed"):
        project.build_one()
    assert "my note" in (project.out / "include/kernelmill.h").read_text()


def test_a_short_write_of_the_last_file_is_an_error(project):
    assert generate(project).exit_code == 0
    commands = (project.out / "compile_commands.json").read_bytes()
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(commands) - 100, limits[1]))
    try:
        result = generate(project)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert result.exit_code == 1 and "File too large" in result.stderr
    assert (project.out / "compile_commands.json").read_bytes() == commands
