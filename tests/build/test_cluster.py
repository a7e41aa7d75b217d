"""Builds on real Dask worker processes, on loopback."""

import logging
import os
import shutil

import pytest

distributed = pytest.importorskip("distributed")


def loopback_cluster(workers):
    return distributed.LocalCluster(
        host="127.0.0.1",
        n_workers=workers,
        threads_per_worker=1,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs=logging.CRITICAL,
    )


def test_a_cluster_that_loses_a_worker_gives_the_bytes_of_a_local_build(
    project, before_compiling, cache, host_cache, tmp_path
):
    project.build(out=tmp_path / "local")
    shutil.rmtree(cache)
    shutil.copytree(host_cache, cache)
    # Each compile notes its parent and where its headers really are; one of them kills that parent.
    before_compiling(
        ".hip",
        f"echo $PPID $(readlink km_root2) >> {tmp_path}/log; "
        f'case "$*" in *fill_1_w16*) mkdir {tmp_path}/killed 2>/dev/null && kill -KILL $PPID && exit;; esac',
    )
    with loopback_cluster(2) as cluster:
        assert project.build(cluster=cluster.scheduler_address).compiled == 10
        assert (tmp_path / "killed").exists()
        assert project.library.read_bytes() == (tmp_path / "local/lib/libkernelmill.so").read_bytes()
        parents, folders = zip(*map(str.split, (tmp_path / "log").read_text().splitlines()), strict=True)
        assert len(parents) > 10 and str(os.getpid()) not in parents
        assert not any(folder.startswith(str(project.folder)) for folder in folders)
        assert project.build(out=tmp_path / "again").cached == 10  # under the keys of a local build

        # A header that does not travel is missed there, and the build then takes no code from the cluster.
        (project.folder / "include/setting.txt").write_text("")
        project.append("include/clear.h", '#if __has_include("setting.txt")\n#warning seen\n#endif\n')
        differing = project.run("--cluster", cluster.scheduler_address, "--only", "kernel == 'clear'").stderr
        assert "are compiled here" in differing and "warning: seen" in differing

        project.append("include/clear.h", "#error broken\n")
        failed = project.run("--cluster", cluster.scheduler_address)
        assert failed.exit_code == 1 and f"{project.folder}/include/clear.h" in failed.stderr

        with (tmp_path / "clang").open("a") as wrapper:
            wrapper.write("# upgraded, after the workers have looked at theirs\n")
        refused = project.run("--cluster", cluster.scheduler_address)
        assert refused.exit_code == 1 and "need the same compilers" in refused.stderr


def test_cluster_local_starts_its_own_workers(project):
    result = project.run("--cluster", "local", "-j", "1", "--only", "kernel == 'clear'")
    assert result.exit_code == 0 and len(project.manifest()) == 2


def test_an_address_that_is_not_one_exits_2(project):
    result = project.run("--cluster", "nonsense://127.0.0.1")
    assert result.exit_code == 2 and "tcp://HOST:PORT" in result.stderr


def test_a_scheduler_that_goes_away_is_a_message(project, before_compiling, reached, tmp_path):
    before_compiling(".hip", f"touch {tmp_path}/reached; until [ -e {tmp_path}/gone ]; do sleep 0.1; done")
    with loopback_cluster(1) as cluster:
        process = project.start("--cluster", cluster.scheduler_address)
        reached()
    (tmp_path / "gone").touch()
    errors = process.communicate(timeout=600)[1]
    assert process.returncode == 1 and "lost on the cluster" in errors and "Traceback" not in errors
