"""compile_commands.json, `show`, -v and --debug."""

import hashlib
import json
import os
import shutil
import subprocess

import pytest
from click.testing import CliRunner

from kernelmill.build.output.built import BuiltFolder, sanitizer_environment
from kernelmill.cli.main import main

ONE = ("--only", "kernel == 'clear' and value == 1")
CALLER = """#include <kernelmill.h>
#include <stdio.h>
#include <stdlib.h>
int main(void) {
  km_fill_args args = {.struct_size = sizeof args, .out = malloc(sizeof(int))};
  return km_fill(&args, NULL) && puts(km_last_error());
}
"""


def show(project, *options):
    return CliRunner().invoke(main, ["show", "clear_1", "--lib", str(project.out), *map(str, options)])


def short_hash(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]


def test_generated_files_compile_by_the_listed_commands_to_what_a_build_makes(new_project, tmp_path):
    project = new_project(tmp_path / "it's a $folder")
    project.replace("include/clear.h", "= 0;", "= FROM_CONFIG;")
    project.append("library.yaml", "flags: [-DFROM_CONFIG=7]\n")
    targets = ["emu-gfx942", *["sm_90a"] * bool(shutil.which("nvcc"))]
    options = [*ONE, *(f"--target={target}" for target in targets)]
    assert CliRunner().invoke(main, ["generate", *project.arguments(*options)[1:]]).exit_code == 0
    listed = (project.out / "compile_commands.json").read_text()
    made = set()
    for entry in json.loads(listed):
        assert entry["file"] == str(project.out / "instances/clear_1.hip")
        subprocess.run(entry["command"], shell=True, cwd=entry["directory"], check=True)
        made.add(short_hash(project.out / "instances" / entry["output"]))

    messages = project.run("-v", *options).stderr
    assert (project.out / "compile_commands.json").read_text() == listed
    assert made == {row["code_hash"] for row in project.manifest()}
    assert messages.count("-DFROM_CONFIG=7") == len(made) and "-soname" in messages


@pytest.mark.parametrize("code_objects", ["embedded", "packed"])
def test_show_gives_the_code_that_was_built(project, tmp_path, code_objects):
    project.append("library.yaml", f"code_objects: {code_objects}\n")
    project.build(only="kernel == 'clear'", targets=("gfx942", "emu-gfx942"))
    assert "choose one with --target" in show(project, "--command").stderr
    for row in project.manifest()[:2]:
        assert show(project, "--target", row["target"], "--code", tmp_path / "code").exit_code == 0
        assert short_hash(tmp_path / "code") == row["code_hash"]
    assert show(project, "--target", "gfx942", "--code", project.config).exit_code == 2


def test_show_gives_a_command_that_runs_and_no_assembly_of_changed_sources(project, tmp_path):
    project.build_one()
    subprocess.run(show(project, "--command").stdout, shell=True, cwd=tmp_path, check=True)
    assert short_hash(tmp_path / "clear_1.gfx942.o") == project.manifest()[0]["code_hash"]
    assert "s_endpgm" in show(project, "--asm").stdout
    assert show(project).exit_code == show(project, "--asm", "--target", "gfx90a").exit_code == 2
    project.replace("include/clear.h", "= 0;", "= 1;")
    assert "have changed since it was built" in show(project, "--asm").stderr
    (project.out / "compile_commands.json").unlink()  # as in a folder of an earlier release
    assert "run `kernelmill build CONFIG --out" in show(project, "--asm").stderr


def test_debug_names_the_line_of_a_read_out_of_bounds(device_only, tmp_path):
    project, caller = device_only, tmp_path / "caller"
    project.replace("include/fill.h", "= shared.words[0];", "= params.out[1];")
    kernel = project.folder / "include/fill.h"
    line = kernel.read_text().partition("params.out[1]")[0].count("\n") + 1
    project.build(
        "emu-gfx942", only="value == 1 and (kernel == 'clear' or twice and words == 16)", debug=True
    )
    assert "__asan_report_load4" in BuiltFolder(project.out).assembly("fill_1_twice_w16", None)
    library = [f"-I{project.out}/include", project.library, f"-Wl,-rpath,{project.out}/lib"]
    subprocess.run(["cc", "-xc", "-", "-xnone", *library, "-o", caller], input=CALLER, text=True, check=True)
    assert "set LD_PRELOAD" in subprocess.run(caller, capture_output=True, text=True).stdout

    # Older sanitizers cannot start under the address randomisation of newer kernels.
    settings = [f"{name}={value}" for name, value in sanitizer_environment(project.out).items()]
    run = ["setarch", os.uname().machine, "-R"] * (
        not subprocess.call(["setarch", os.uname().machine, "-R", "true"])
    )
    report = subprocess.run([*run, "env", *settings, caller], capture_output=True, text=True).stderr
    assert "heap-buffer-overflow" in report and "READ of size 4" in report and "WARNING" not in report
    assert f"{kernel}:{line}" in report.partition("#1")[0]
    if shutil.which("gdb"):
        steps = ["set breakpoint pending on", f"break fill.h:{line}", "run"]
        gdb = ["gdb", "-batch", "-nx", *(f"-ex={step}" for step in steps), "--args", "env", *settings, caller]
        stopped = subprocess.run(
            gdb, capture_output=True, text=True, env={**os.environ, "DEBUGINFOD_URLS": ""}
        )
        assert "*params.out = params.out[1];" in stopped.stdout or "ptrace" in stopped.stderr
