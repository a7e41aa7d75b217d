"""What the CMake function and the SCons tool do after the first build, which the examples show."""

import shlex
import shutil

import pytest

from kernelmill.new.write import write_project

PROGRAM = """#include <mine.h>
#include <stdio.h>
int main(void) { return puts(km_target_name(km_target_count())) < 0; }
"""
ONLY = "dtype in ['fp16'] and threads > 64 and vector < 8"
CMAKE_LISTS = """cmake_minimum_required(VERSION 3.19)
project(app C)
execute_process(COMMAND kernelmill cmake OUTPUT_VARIABLE module OUTPUT_STRIP_TRAILING_WHITESPACE)
include("${module}")
kernelmill_add_library(kernels %s)
add_executable(app app.c)
target_link_libraries(app kernels)
set_target_properties(app PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
install(TARGETS app)
kernelmill_install_library(kernels)
"""
SCONSTRUCT = """from kernelmill.build_systems.scons import generate
env = Environment(tools=["gcc", "gnulink", generate])
env.Append(**env.KernelmillLibrary("out/kernels", %r, "emu-gfx942 emu-sm_80", %r).flags)
env.Program("out/app", "app.c")
"""
needs_cmake = pytest.mark.skipif(not shutil.which("cmake"), reason="needs cmake")


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "it's my $project"
    write_project(folder / "affine")
    (folder / "app.c").write_text(PROGRAM)
    with (folder / "affine/library.yaml").open("a") as config:
        config.write("name: mine\nlibrary_version: 2.3.1\n")
    return folder


def check_rebuilds(shell, project, build):
    app, library = project / "out/app", project / "out/kernels/lib/libmine.so"
    shell(build, project)
    assert shell(shlex.quote(str(app)), "/") == "emu-sm_80\n"
    linked, content = app.stat().st_mtime_ns, library.read_bytes()
    assert "up to date" in shell(build, project)
    assert app.stat().st_mtime_ns == linked

    kernel = project / "affine/include/affine/kernel.h"
    kernel.write_text(kernel.read_text().replace("+ bias[i]", "- bias[i]"))
    shell(build, project)
    assert library.read_bytes() != content

    kernel.write_text("#error broken\n")
    assert "#error broken" in shell(f"! {build}", project)


@needs_cmake
@pytest.mark.parametrize(("generator", "program"), [("Unix Makefiles", "make"), ("Ninja", "ninja")])
def test_cmake_follows_changes(shell, project, generator, program):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    if program == "ninja":  # which takes an apostrophe in any source's path for a space
        project = project.rename(project.with_name("my $project"))
    words = f'CONFIG affine/library.yaml TARGETS emu-gfx942 emu-sm_80 ONLY "{ONLY}" OUT kernels JOBS 1'
    (project / "CMakeLists.txt").write_text(CMAKE_LISTS % words)
    shell(f"cmake -S . -B out -G '{generator}'", project)
    check_rebuilds(shell, project, "cmake --build out")
    shell("cmake --install out --prefix ../installed && rm -r out && mv ../installed ../moved", project)
    assert shell("moved/bin/app", project.parent) == "emu-sm_80\n"
    files = [path for path in (project.parent / "moved").rglob("*") if path.is_file()]
    assert not [path for path in files if bytes(project.parent) in path.read_bytes()]


@needs_cmake
@pytest.mark.parametrize(
    ("words", "message"),
    [("CONFIG quickstrat", "did you mean 'quickstart'"), ("library.yaml", "needs CONFIG")],
)
def test_cmake_stops_at_a_wrong_call(shell, project, words, message):
    (project / "CMakeLists.txt").write_text((CMAKE_LISTS % words).replace("app C", "app NONE"))
    assert message in " ".join(shell("cmake -S . -B out", project, status=1).split())


def test_scons_follows_changes(shell, project):
    (project / "SConstruct").write_text(SCONSTRUCT % ("affine/library.yaml", ONLY))
    before = set(project.rglob("*"))
    shell("scons -n; scons -c; scons -h", project)
    assert set(project.rglob("[!.]*")) == before  # SCons itself makes its .sconsign.dblite
    check_rebuilds(shell, project, "scons")
    shell("scons -c", project)
    assert not (project / "out/kernels/lib/libmine.so").exists()


def test_scons_stops_at_a_wrong_config(shell, project):
    (project / "SConstruct").write_text(SCONSTRUCT % ("quickstrat", None))
    assert "did you mean 'quickstart'" in shell("scons", project, status=2)
