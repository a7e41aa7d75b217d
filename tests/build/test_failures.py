"""What a user is told when a compile goes wrong."""

import subprocess
import time
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest

BREAK_VALUE_2 = (
    "include/fill.h",
    "  struct Shared",
    '  static_assert(Config::value != 2, "no twos");\n  struct Shared',
)


def test_an_error_shows_the_instance_its_axes_and_a_command_that_repeats_it(new_project, tmp_path):
    project = new_project(tmp_path / "it's a $folder")
    project.replace(*BREAK_VALUE_2)
    result = project.run("--only", "value == 2 and twice and words == 16")
    assert result.exit_code == 1
    assert "fill_2_twice_w16 for gfx942: the compiler failed" in result.stderr
    assert "axes: value=2 twice=true words=16" in result.stderr
    assert f"{project.folder}/include/fill.h:" in result.stderr
    assert not project.library.exists()
    command = result.stderr.split("repeat it with: ")[1]
    repeated = subprocess.run(command, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert repeated.returncode == 1 and "no twos" in repeated.stderr


def test_keep_going_groups_failures_by_cause_and_keeps_the_rest(project, before_compiling):
    project.replace(*BREAK_VALUE_2)
    before_compiling("fill_1*w4096", "kill -KILL $$")
    result = project.run("--keep-going")
    assert result.exit_code == 1
    assert "6 compiles failed" in result.stderr
    assert "4 of 8 instances of fill for gfx942, all with value=2:" in result.stderr
    assert "2 of 8 instances of fill for gfx942, all with value=1 words=4096:" in result.stderr
    assert "was killed by signal 9" in result.stderr
    assert result.stderr.count("repeat it with") == 2
    assert project.build(only="value == 1 and words == 16").compiled == 0


def test_without_keep_going_the_first_failure_stops_the_build(project, before_compiling, tmp_path):
    before_compiling(".hip", f"echo >> {tmp_path}/started; exit 1")
    assert project.run("-j", "1").exit_code == 1
    assert (tmp_path / "started").read_text() == "\n"


def test_a_hung_compiler_is_stopped_with_its_children(project, before_compiling, tmp_path, monkeypatch):
    # The clock jumps once the compiler has a child, however long that takes. It goes on starting others.
    children = tmp_path / "children"
    children.touch()
    clock = SimpleNamespace(monotonic=lambda: 2 * bool(children.read_text()), sleep=time.sleep)
    monkeypatch.setattr("kernelmill.build.compilers.process.time", clock)
    before_compiling("clear_1", f"while :; do sleep 100 & echo $! >> {children}; sleep 0.01; done")
    result = project.run("--only", "kernel == 'clear' and value == 1", "--timeout", "1", "-j", "1")
    assert result.exit_code == 1 and "clear_1 for gfx942: the compiler hung" in result.stderr
    for child in map(int, children.read_text().split()):
        with suppress(psutil.NoSuchProcess):
            assert psutil.Process(child).status() in (psutil.STATUS_ZOMBIE, psutil.STATUS_DEAD)


def test_a_compiler_that_succeeds_without_an_object_is_a_failure(project, before_compiling):
    before_compiling("clear_1", "echo rubbish > object; echo 'object:' > object.d; exit 0")
    result = project.run("--only", "kernel == 'clear'")
    assert result.exit_code == 1 and "gave no usable object" in result.stderr


def test_missing_host_code_is_a_link_error_not_a_library_that_cannot_load(project):
    project.replace("fill.cpp", "size_t workspace_size", "size_t misspelt")
    result = project.run("--only", "kernel == 'clear'")
    assert result.exit_code == 1 and "workspace_size" in result.stderr
    assert not project.library.exists()


@pytest.mark.parametrize(
    "options",
    [
        ["--only", "valeu == 1"],
        ["--target", "gfx924"],
        ["--shard", "0/2"],
        ["--shard", "1/2", "--no-cache"],
        ["-j", "0"],
    ],
)
def test_wrong_input_exits_2_before_anything_is_written(project, options):
    assert project.run(*options).exit_code == 2
    assert not project.out.exists()


@pytest.mark.parametrize(("key", "name"), [("host", "fil.cpp"), ("python", "fill.py")])
def test_a_file_that_a_blueprint_names_and_lacks_is_wrong_input(project, key, name):
    lines = (project.folder / "fill.yaml").read_text().splitlines()
    kept = [line for line in lines if not line.startswith(f"{key}:")]
    (project.folder / "fill.yaml").write_text("\n".join([f"{key}: {name}", *kept]))
    result = project.run()
    assert result.exit_code == 2 and not project.out.exists()
    assert f"fill.yaml:1: {project.folder / name} does not exist; did you mean" in result.stderr
