"""A build's output as other people's build systems meet it."""

import shlex
import shutil

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile
from runtime.tools import PROGRAMS, STRICT, run
from toy.calls import INVALID_ARGUMENT, SUCCESS, CLibrary, problem, write_config


@pytest.fixture(scope="module")
def moved(toy_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("moved") / "another place"
    for part in ("lib", "include"):
        shutil.copytree(toy_folder / part, folder / part)
    return folder


@pytest.fixture(scope="module")
def renamed(build_library, tmp_path_factory):
    return build_library(write_config(tmp_path_factory.mktemp("renamed"), "name: my-ops\nprefix: acme\n"))


def test_cmake_finds_a_moved_library(moved, tmp_path):
    run("cmake", "-S", PROGRAMS, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={moved}")
    run("cmake", "--build", tmp_path)
    assert run(tmp_path / "caller", "compute") == "ok\n"
    assert str(moved) in run("ldd", tmp_path / "caller")


def test_pkg_config_finds_a_moved_library(moved, tmp_path):
    flags = run("pkg-config", "--cflags", "--libs", "kernelmill", PKG_CONFIG_PATH=moved / "lib/pkgconfig")
    run("cc", PROGRAMS / "caller.c", *shlex.split(flags), "-pthread", "-o", tmp_path / "caller")
    assert run(tmp_path / "caller", "compute") == "ok\n"
    assert str(moved) in run("ldd", tmp_path / "caller")


@pytest.mark.parametrize(
    "language", [("-x", "c", "-std=c99"), ("-x", "c++", "-std=c++11")], ids=["C99", "C++"]
)
def test_two_libraries_headers_compile_together(toy_folder, renamed, language):
    headers = ("-include", toy_folder / "include/kernelmill.h", "-include", renamed / "include/my-ops.h")
    assert run("c++", *language, *STRICT, "-fsyntax-only", *headers, "/dev/null") == ""


def test_two_libraries_live_in_one_process(toy, renamed):
    other = CLibrary(renamed, "my-ops", "acme")
    assert toy("scale", None, None) == other("scale", problem(dtype=9)[0], None) == INVALID_ARGUMENT
    assert "args is null" in toy.message
    assert "dtype is 9" in other.message
    for library in (toy, other):
        args, y, expected = problem()
        assert library("scale", args, None) == SUCCESS
        np.testing.assert_array_equal(y, expected)


def test_a_library_has_a_soname_exports_only_its_header_and_needs_only_libc(renamed):
    with (renamed / "lib/libmy-ops.so").open("rb") as file:
        elf = ELFFile(file)
        symbols = elf.get_section_by_name(".dynsym").iter_symbols()
        exported = {symbol.name for symbol in symbols if symbol["st_shndx"] != "SHN_UNDEF"}
        tags = list(elf.get_section_by_name(".dynamic").iter_tags())
    header = (renamed / "include/my-ops.h").read_text()
    assert len(exported) == header.count("\nACME_API ")
    assert all(name.startswith("acme_") and f" {name}(" in header for name in exported)
    assert [tag.soname for tag in tags if tag["d_tag"] == "DT_SONAME"] == ["libmy-ops.so"]
    needed = [tag.needed for tag in tags if tag["d_tag"] == "DT_NEEDED"]
    assert all(name.startswith(("libc.", "libdl.", "libpthread.", "ld-linux")) for name in needed), needed
