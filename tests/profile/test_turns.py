"""Helper processes, and turns on a device."""

from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from kernelmill.build.scheduling.machine import Capacity
from kernelmill.profile import Work
from kernelmill.profile.describe import open_problems
from kernelmill.profile.jobs import Choosing, Job, Planner
from kernelmill.profile.running import devices, turns, worker
from kernelmill.profile.running.child import Setup
from kernelmill.profile.running.devices import local_pool


def test_nothing_is_measured_during_anothers_turn_and_a_crash_gives_the_turn_back(
    twice, monkeypatch, tmp_path
):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(worker, "turn", lambda _: turns.turn("0000:0A:00.0"))  # as on a GPU
    problems = open_problems(twice, "twice", None)
    found, settings = problems.read(["--m=1:3"])
    planner = Planner(problems, Choosing(include=["w64_crash", "w64_good"]))
    jobs = [planner.job(problem) for problem in found]
    setup = Setup(twice, "twice", problems.target.name, settings, timeout=60)
    with local_pool(setup, [0], required=True, helpers=2) as pool, ThreadPoolExecutor() as threads:
        results = pool.measure(jobs)
        with turns.turn("0000:0a:00.0"):
            first = threads.submit(next, results)
            assert not wait([first], timeout=0.5).done
        rows = sorted((job.problem["m"], each.status) for job, _, each in [first.result(), *results])
    assert rows == [(m, status) for m in (1, 2, 3) for status in ("failed", "passed")]


@pytest.mark.parametrize(
    ("seen", "used"),
    [(["ab", "ba"], "ab"), (["ab", "ab", "ab"], "aba"), (["abc", "a", "ba"], "cab"), (["a", "b"], "ab")],
    ids=["as dask-cuda starts them", "more workers than GPUs", "some see fewer", "one each"],
)
def test_each_worker_of_a_cluster_gets_a_gpu_of_its_own(seen, used):
    pytest.importorskip("distributed")
    from kernelmill.profile.running.cluster import Seen, share_out_devices

    workers = {
        (h, n): Seen(h, dict(enumerate(gpus))) for h in ("here", "there") for n, gpus in enumerate(seen)
    }
    ordinals = share_out_devices(workers)
    assert "".join(each.bus_ids[ordinals[name]] for name, each in workers.items()) == 2 * used


@pytest.mark.parametrize(
    ("gpus", "cores", "size", "count", "helpers"),
    [(1, 16, 1e8, 20, 6), (4, 16, 1e8, 20, 8), (1, 16, 2e10, 20, 0), (1, 2, 1e8, 20, 1), (1, 16, 1e8, 1, 0)],
)
def test_helpers_fit_the_cores_the_memory_and_the_jobs(monkeypatch, gpus, cores, size, count, helpers):
    monkeypatch.setattr(devices, "capacity", lambda: Capacity(cores, 64 * 10**9))
    assert devices.helper_count(gpus, [Job({}, Work(0, size), None)] * count) == helpers
