"""Spreads jobs over this machine's devices, while helper processes make the next jobs' references."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from queue import SimpleQueue
from typing import NamedTuple

from kernelmill.build.scheduling.machine import capacity
from kernelmill.errors import KernelmillError
from kernelmill.profile.jobs import Job, Run
from kernelmill.profile.running.child import Setup
from kernelmill.profile.running.measure import Measurement
from kernelmill.profile.running.process import Child
from kernelmill.profile.running.worker import Worker

MAX_HELPERS_FOR_A_GPU = 6

Result = tuple[Job, Run, Measurement]


class Pool(NamedTuple):
    devices: list[str]
    measure: Callable[[list[Job]], Iterator[Result]]


def shared_out(jobs: list[Job], workers: int) -> list[Job]:
    """A problem stays on one device, where its inputs are, unless that would leave devices idle."""
    parts = -(-workers // max(len(jobs), 1))
    return [replace(job, runs=job.runs[i::parts]) for job in jobs for i in range(min(parts, len(job.runs)))]


def helper_count(gpus: int, jobs: list[Job]) -> int:
    """As many as half of the cores and the free memory allow; none where a problem's size is unknown."""
    sizes, room = [job.work.bytes for job in jobs if job.work], capacity()
    if len(sizes) < len(jobs):
        return 0
    return min(MAX_HELPERS_FOR_A_GPU * gpus, len(jobs) - 1, room.cores // 2, room.jobs(2 * max(sizes)) - 1)


@contextmanager
def local_pool(setup: Setup, ordinals: Sequence[int], required: bool, helpers: int) -> Iterator[Pool]:
    """Unless they are `required`, devices that cannot run the target are left out."""
    with ThreadPoolExecutor(max(len(ordinals), helpers)) as threads:
        starts = [threads.submit(Worker, setup._replace(ordinal=ordinal)) for ordinal in ordinals]
        children = [Child(setup) for _ in range(helpers)]
        errors = [error for start in starts if (error := start.exception())]
        workers = [start.result() for start in starts if not start.exception()]
        processes: list[Worker | Child] = [*workers, *children]
        try:
            if errors and (required or not workers):
                raise KernelmillError(str(errors[0]))
            names = [worker.device for worker in workers]
            yield Pool(names, lambda jobs: _measure(threads, workers, children, jobs))
        finally:
            for process in processes:
                process.stop()
            threads.shutdown()
            for process in processes:
                process.close()


def _reference(helper: Child | None, job: Job) -> bytes:
    """Empty if the helper fails: the worker then tries itself, and its failure becomes the rows."""
    with suppress(KernelmillError):
        return helper.ask(("reference", job.problem, job.work)) if helper else b""
    return b""


def _measure(
    threads: ThreadPoolExecutor, workers: list[Worker], helpers: list[Child], jobs: list[Job]
) -> Iterator[Result]:
    waiting = iter(shared_out(jobs, len(workers)))
    results: SimpleQueue[Result | None] = SimpleQueue()
    idle: SimpleQueue[Worker] = SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def work(helper: Child | None) -> None:
        try:
            for job in waiting:
                reference, worker = _reference(helper, job), idle.get()
                try:
                    for measurement, run in zip(worker.measure(job, reference), job.runs, strict=False):
                        results.put((job, run, measurement))
                finally:
                    idle.put(worker)
        finally:
            results.put(None)

    working = [threads.submit(work, helper) for helper in [*helpers, *[None] * (len(workers) - len(helpers))]]
    for _ in working:
        yield from iter(results.get, None)
    for each in working:
        each.result()
