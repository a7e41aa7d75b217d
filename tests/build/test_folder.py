"""The output folder survives kills, full disks, other builds and narrower configs."""

import ctypes
import os
import resource
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
import zstandard

from kernelmill.build.compilers.compile import run_compiler
from kernelmill.build.compilers.process import run_process
from kernelmill.build.driver import build
from kernelmill.build.request import BuildRequest
from kernelmill.paths import DATA_ROOT


def assert_loadable(library, tmp_path):
    # A copy, because the loader would answer from memory for a path that it has seen.
    copy = shutil.copy(library, tmp_path / f"{time.monotonic_ns()}.so")
    assert ctypes.CDLL(copy).km_fill


def test_the_same_bytes_in_a_long_awkward_folder_at_another_job_count(
    project, new_project, before_compiling, tmp_path, monkeypatch
):
    links = []
    monkeypatch.setattr("kernelmill.build.output.linker.run_process", _recording(links))
    targets = ("gfx942", "emu-gfx942")
    project.build(targets=targets, jobs=1, only="value == 1")
    other = new_project(tmp_path / ("a $HOME, 'long' #name: " + "x" * 200))
    other.build(targets=targets, jobs=3, only="value == 1", use_cache=False)
    assert other.library.read_bytes() == project.library.read_bytes()
    project.build(only="kernel == 'clear' and value == 1")
    assert links[0] == links[1] == links[2]  # whatever the folder, and however many instances


def test_8000_code_objects_link_in_a_long_folder_with_a_space(tmp_path, monkeypatch):
    """One instance is really compiled. Each of the others gets its object with a different tail."""
    first = []

    def compile_once(recipe, *rest):
        if recipe.target is None:
            return run_compiler(recipe, *rest)
        if not first:
            first.append(run_compiler(recipe, *rest))
        code = first[0].artifact.content() + recipe.file_name.encode()
        frame = zstandard.ZstdCompressor(1, write_checksum=True).compress(code)
        return replace(first[0], artifact=replace(first[0].artifact, frame=frame, size=len(code)))

    monkeypatch.setattr("kernelmill.build.session.run_compiler", compile_once)
    monkeypatch.setenv("KERNELMILL_CACHE", str(tmp_path / "cache"))
    config, out = DATA_ROOT / "scripts/trivial/library.yaml", tmp_path / ("long name" + "x" * 200)
    result = build(BuildRequest(config, out, only="a < 8", use_cache=False))
    assert result.instances == 8000
    assert result.library.stat().st_size > 8000 * len(first[0].artifact.frame) / 2
    assert ctypes.CDLL(result.library).km_trivial


def _recording(commands):
    def run(argv, *rest):
        commands.append(argv)
        return run_process(argv, *rest)

    return run


def test_a_narrower_config_leaves_no_old_instance_and_deletes_nothing_foreign(project):
    project.append("library.yaml", "code_objects: packed\n")
    project.build(targets=("gfx942", "gfx90a"), only="kernel == 'clear'")
    foreign = [project.out / name for name in ("instances/mine.hip", "lib/mine.pack", "notes.txt")]
    for path in foreign:
        path.write_text("mine")
    assert list(project.out.glob("lib/*gfx90a*"))
    project.build(only="kernel == 'clear' and value == 1")
    (row,) = project.manifest()
    assert {path.stem for path in project.out.glob("instances/*.hip")} == {row["name"], "mine"}
    assert not list(project.out.rglob("*gfx90a*"))
    assert [path.read_text() for path in foreign] == ["mine"] * 3


def test_a_stale_file_that_the_user_has_replaced_stays(project):
    project.append("library.yaml", "code_objects: packed\n")
    project.build("gfx90a", only="kernel == 'clear'")
    (pack,) = project.out.glob("lib/*gfx90a*")
    pack.write_text("mine now")
    project.build(only="kernel == 'clear'")
    assert pack.read_text() == "mine now"


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_a_stopped_build_keeps_the_last_library_and_the_next_one_finishes(
    project, before_compiling, reached, tmp_path, stop
):
    project.build(only="value == 1")
    library = project.library.read_bytes()
    before_compiling("clear_2", f"touch {tmp_path}/reached; sleep 1000")
    with project.start("-j", "1") as process:
        reached()
        (os.killpg if stop == signal.SIGKILL else os.kill)(process.pid, stop)
        errors = process.communicate(timeout=600)[1]
    assert stop == signal.SIGKILL or (process.returncode, "interrupted" in errors) == (1, True)
    assert project.library.read_bytes() == library
    before_compiling("clear_2", ":")
    assert project.build().instances == 10
    assert not (project.out / ".kernelmill/scratch").exists()


def test_a_stop_at_any_step_of_publishing_leaves_a_loadable_library(project, tmp_path, monkeypatch):
    class Killed(Exception):
        pass

    project.append("library.yaml", "code_objects: packed\n")
    project.build(only="kernel == 'clear' and value == 1")
    (old_pack,) = project.out.glob("lib/*gfx942*")
    old_library, move = project.library.read_bytes(), shutil.move

    def move_one_and_stop(source, destination):
        move(source, destination)
        if ".kernelmill" not in str(destination):
            raise Killed

    monkeypatch.setattr(shutil, "move", move_one_and_stop)
    stops = 0
    while True:  # each try gets one file further
        try:
            project.build(only="kernel == 'clear'")
            break
        except Killed:
            stops += 1
            assert_loadable(project.library, tmp_path)
            assert old_pack.exists() or project.library.read_bytes() != old_library
    assert stops >= 3 and len(project.manifest()) == 2
    assert len(list(project.out.glob("lib/*gfx942*"))) == 1


def test_a_full_disk_is_a_message_and_loses_nothing(project):
    project.build(only="value == 1")
    library = project.library.read_bytes()

    def no_large_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(library) // 2,) * 2)

    with project.start(preexec_fn=no_large_files) as process:
        errors = process.communicate()[1]
    assert process.returncode == 1 and "error:" in errors and "Traceback" not in errors
    assert project.library.read_bytes() == library
    assert project.build().instances == 10


def test_two_builds_into_one_folder_wait_for_each_other(project, before_compiling, reached, tmp_path):
    before_compiling("clear_1", f"touch {tmp_path}/reached; until [ -e {tmp_path}/go ]; do sleep 0.05; done")
    with project.start("--only", "kernel == 'clear'") as first:
        reached()
        with project.start("--only", "value == 2") as second:
            announcement = second.stderr.readline()
            (tmp_path / "go").touch()
            assert (first.wait(), second.wait()) == (0, 0)
    assert "waiting for another build" in announcement
    assert {row["value"] for row in project.manifest()} == {"2"}
    assert len(list(project.out.glob("instances/*.hip"))) == 5


def test_builds_in_any_thread_that_share_a_cache_compile_each_instance_once(project):
    with ThreadPoolExecutor(3) as pool:
        results = list(
            pool.map(lambda n: project.build(only="value == 1", out=project.out / str(n)), range(3))
        )
    assert sum(result.compiled for result in results) == 5
    assert len({result.library.read_bytes() for result in results}) == 1
