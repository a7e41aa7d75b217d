"""Nothing is compiled twice, and nothing stale is ever taken."""

import shutil

import pytest

from kernelmill.build.reuse.cache import Cache
from kernelmill.build.reuse.digests import Digests
from kernelmill.errors import InputError


def test_a_second_build_does_nothing_and_a_missing_output_comes_back_from_the_cache(project):
    assert project.build().compiled == 10
    files = {path: path.stat().st_mtime_ns for path in project.out.rglob("*") if path.is_file()}
    assert project.build().up_to_date
    assert files == {path: path.stat().st_mtime_ns for path in files}

    for output in (project.library, next((project.out / "instances").glob("*.hip"))):
        content = output.read_bytes()
        output.unlink()
        result = project.build()
        assert (result.up_to_date, result.compiled, result.cached) == (False, 0, 10)
        assert output.read_bytes() == content


def test_a_header_change_rebuilds_only_the_kernels_that_include_it(project):
    (project.folder / "include/nvidia.h").write_text("")
    project.append("include/common.h", '#ifdef __NVCC__\n#include "nvidia.h"\n#endif\n')
    project.build()
    for header, rebuilt in [("clear.h", 2), ("nvidia.h", 0), ("common.h", 10)]:
        project.append(f"include/{header}", "// changed\n")
        assert project.build().compiled == rebuilt


def test_a_new_header_that_hides_another_is_noticed(project):
    project.replace("fill.yaml", "[include]", "[first, include]")
    (project.folder / "first").mkdir()
    project.build(only="value == 1")
    shutil.copy(project.folder / "include/common.h", project.folder / "first")
    (project.folder / "first/clear.h").write_text((project.folder / "include/clear.h").read_text() + "//\n")
    assert project.build(only="value == 1").compiled == 5


def test_a_header_edited_during_its_compile_poisons_nothing(project, before_compiling):
    header = project.folder / "include/clear.h"
    original = header.read_text()
    project.build(only="kernel == 'clear' and value == 2")  # so that the header is hashed before the compile
    before_compiling("clear_", f"sed -i 's/= 0;/= 7;/' {header}")
    project.build(only="kernel == 'clear' and value == 1")
    edited = project.manifest()[0]["code_hash"]
    before_compiling("clear_", ":")
    header.write_text(original)
    assert project.build(only="kernel == 'clear' and value == 1").compiled == 1
    assert project.manifest()[0]["code_hash"] != edited


def test_another_checkout_shares_entries_but_another_target_or_compiler_does_not(
    project, new_project, before_compiling, tmp_path
):
    only = "value == 1 and twice and words == 16"
    project.build(only=only)
    other = new_project(tmp_path / "other checkout")
    assert other.run("--only", only).stderr == "2 instances: 0 compiled, 2 cached\n"  # and no host code
    assert other.build("gfx90a", only=only).compiled == 2
    with (tmp_path / "clang").open("a") as wrapper:
        wrapper.write("# another build of it\n")
    assert other.build("gfx90a", only=only).compiled == 2


def test_damaged_entries_are_compiled_again(project, cache):
    before = set(cache.glob("*/objects/*/*"))
    project.build()
    library = project.library.read_bytes()
    empty, cut, flipped, swapped, other = sorted(set(cache.glob("*/objects/*/*")) - before)[:5]
    empty.write_bytes(b"")
    cut.write_bytes(cut.read_bytes()[:-9])
    flipped.write_bytes(flipped.read_bytes()[:-1] + bytes([flipped.read_bytes()[-1] ^ 1]))
    swapped.write_bytes(other.read_bytes())
    for record in [*cache.glob("*/history/*/*"), *(project.out / ".kernelmill").glob("*.json")]:
        record.write_bytes(b'\xff[1, 2\n{"a": 1}\n[]\n')
    assert project.build().compiled == 4
    assert project.library.read_bytes() == library
    assert project.build(out=project.folder / "again").compiled == 0


def test_the_cap_evicts_the_least_recently_used(project, cache, monkeypatch):
    project.build(only="value == 1")
    in_use = sum(size for _, size, path in Cache(Digests()).entries() if _used_since(path, project))
    cap = in_use + 2000  # too little for the new entries as well
    monkeypatch.setenv("KERNELMILL_CACHE_SIZE", str(cap))
    project.build(only="value == 2")
    assert sum(size for _, size, _ in Cache(Digests()).entries()) <= cap
    monkeypatch.delenv("KERNELMILL_CACHE_SIZE")
    assert project.build(only="value == 2", out=project.folder / "again").compiled == 0
    assert project.build(only="value == 1", out=project.folder / "again").compiled == 5


def _used_since(path, project):
    return path.stat().st_mtime >= project.folder.stat().st_ctime


def test_trimming_deletes_only_entries(project, cache, monkeypatch):
    mine = cache / "v1/objects/ab/notes.txt"
    mine.parent.mkdir(exist_ok=True)
    mine.write_text("mine")
    monkeypatch.setenv("KERNELMILL_CACHE_SIZE", "0")
    Cache(Digests()).trim()
    assert list(cache.glob("v1/objects/*/*")) == [mine]


def test_a_size_that_is_not_one_is_refused(project, monkeypatch):
    monkeypatch.setenv("KERNELMILL_CACHE_SIZE", "plenty")
    with pytest.raises(InputError, match="KERNELMILL_CACHE_SIZE: 'plenty' is not a size"):
        project.build()
    assert not project.out.exists()


def test_a_cache_that_cannot_be_written_only_warns(project, monkeypatch):
    def full_disk(path, content):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("kernelmill.build.reuse.cache.write_atomically", full_disk)
    result = project.run("--only", "kernel == 'clear'")
    assert result.exit_code == 0 and result.stderr.count("cannot write to the cache") == 1


def test_shards_fill_the_cache_between_them(project):
    shards = [project.build(shard=(i, 3)) for i in (1, 2, 3)]
    assert sorted(shard.compiled for shard in shards) == [3, 3, 4]
    assert not project.library.exists()
    assert project.build().compiled == 0
