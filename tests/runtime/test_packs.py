import shutil

import numpy as np
import pytest
from toy.calls import BAD_PACK, SUCCESS, CLibrary, problem, write_config


@pytest.fixture(scope="module")
def packed(build_library, tmp_path_factory):
    return build_library(write_config(tmp_path_factory.mktemp("packed"), "code_objects: packed\n"))


@pytest.fixture
def pack(packed, tmp_path):
    """The pack of a copy of the library that no one has loaded."""
    shutil.copytree(packed / "lib", tmp_path / "lib")
    (path,) = (tmp_path / "lib").glob("libkernelmill.emu-gfx942.*.pack")
    return path


def flip(content, start, stop):
    return content[:start] + bytes(byte ^ 1 for byte in content[start:stop]) + content[stop:]


def test_a_pack_is_found_after_the_program_changes_folder(pack, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path.parent)
    library = CLibrary(tmp_path.relative_to(tmp_path.parent))
    monkeypatch.chdir("/")
    args, y, expected = problem()
    assert library("scale", args, None) == SUCCESS
    np.testing.assert_array_equal(y, expected)
    pack.unlink()  # as a rebuild would
    assert library("preload", 0) == SUCCESS


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda content: None, "No such file or directory; keep it beside the library"),
        (lambda content: b"", "is not a pack"),
        (lambda content: flip(content, 0, 1), "is not a pack"),
        (lambda content: flip(content, 8, 9), "has another format version"),
        (lambda content: flip(content, 16, 17), "belongs to another build"),
        (lambda content: content[:-1], "is cut short"),
        (lambda content: flip(content, 300, 301), "is damaged"),
        (lambda content: flip(content, len(content) - 1, len(content)), "is damaged"),
    ],
)
def test_a_bad_pack_gets_a_status_and_works_once_it_is_mended(pack, tmp_path, damage, message):
    content = pack.read_bytes()
    pack.unlink()
    if (damaged := damage(content)) is not None:
        pack.write_bytes(damaged)
    library = CLibrary(tmp_path)
    assert library("preload", 0) == BAD_PACK
    assert message in library.message
    assert pack.name in library.message
    pack.with_suffix(".new").write_bytes(content)
    pack.with_suffix(".new").replace(pack)
    assert library("preload", 0) == SUCCESS
