"""A built folder as a package: its version, and no tie to where it was built."""

import shlex
import shutil
import subprocess

import pytest
from elftools.elf.elffile import ELFFile

PROGRAM = "#include <kernelmill.h>\nint main(void) { return km_target_count() != 1; }\n"
FINDS = """cmake_minimum_required(VERSION 3.19)
project(app NONE)
foreach(version 1.0 2.1 2.4 3.0)
  find_package(kernelmill ${version} QUIET PATHS "${PLACE}")
  message("${version}: ${kernelmill_FOUND}")
endforeach()
"""


def libraries(project):
    return {path.name: path.resolve().name for path in (project.out / "lib").glob("*.so*")}


def test_a_version_gives_the_usual_three_names_and_a_copy_holds_no_path(project, tmp_path, monkeypatch):
    monkeypatch.setenv("LD_RUN_PATH", str(project.folder))
    project.build_one()
    project.append("library.yaml", "library_version: 2.3.1\n")
    assert project.build_one().library.name == "libkernelmill.so.2.3.1"
    assert libraries(project) == {
        f"libkernelmill.so{end}": "libkernelmill.so.2.3.1" for end in ("", ".2", ".2.3.1")
    }
    with project.library.open("rb") as file:
        tags = {tag["d_tag"]: tag for tag in ELFFile(file).get_section_by_name(".dynamic").iter_tags()}
    assert tags["DT_SONAME"].soname == "libkernelmill.so.2" and not {"DT_RPATH", "DT_RUNPATH"} & tags.keys()
    for part in ("lib", "include", "share"):
        files = (path for path in (project.out / part).rglob("*") if path.is_file())
        assert not [path for path in files if bytes(tmp_path) in path.read_bytes()]

    if shutil.which("cmake"):
        (tmp_path / "CMakeLists.txt").write_text(FINDS)
        cmake = ["cmake", "-S", tmp_path, "-B", tmp_path / "found", f"-DPLACE={project.out}"]
        assert (
            "1.0: 0\n2.1: 1\n2.4: 0\n3.0: 0\n" in subprocess.run(cmake, capture_output=True, text=True).stderr
        )
    project.replace("library.yaml", "2.3.1", "3")
    project.build_one()
    assert libraries(project) == dict.fromkeys(
        ["libkernelmill.so", "libkernelmill.so.3"], "libkernelmill.so.3"
    )


@pytest.mark.skipif(not shutil.which("pkg-config"), reason="needs pkg-config")
def test_pkg_config_in_a_folder_whose_name_is_syntax(project, tmp_path):
    out = project.build_one(out=tmp_path / "it's$b").out
    ask = ["pkg-config", "--cflags", "--libs", out / "lib/pkgconfig/kernelmill.pc"]
    flags = shlex.split(subprocess.run(ask, capture_output=True, text=True, check=True).stdout)
    subprocess.run(["cc", "-xc", "-", *flags, "-o", tmp_path / "app"], input=PROGRAM, text=True, check=True)
    subprocess.run(tmp_path / "app", check=True)
