"""Spreads jobs over this machine's devices."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from queue import SimpleQueue
from typing import NamedTuple

from kernelmill.errors import KernelmillError
from kernelmill.profile.child import Setup
from kernelmill.profile.jobs import Job, Run
from kernelmill.profile.measure import Measurement
from kernelmill.profile.worker import Worker

Result = tuple[Job, Run, Measurement]


class Pool(NamedTuple):
    devices: list[str]
    measure: Callable[[list[Job]], Iterator[Result]]


def shared_out(jobs: list[Job], workers: int) -> list[Job]:
    """A problem stays on one device, where its inputs are, unless that would leave devices idle."""
    parts = -(-workers // max(len(jobs), 1))
    return [replace(job, runs=job.runs[i::parts]) for job in jobs for i in range(min(parts, len(job.runs)))]


@contextmanager
def local_pool(setup: Setup, ordinals: Sequence[int], required: bool, each: int) -> Iterator[Pool]:
    """Starts `each` workers a device. Unless `required`, those that cannot run the target are left out."""
    with ThreadPoolExecutor(each * len(ordinals)) as threads:
        starts = [threads.submit(Worker, setup._replace(ordinal=ordinal)) for ordinal in each * [*ordinals]]
        errors = [error for start in starts if (error := start.exception())]
        workers = [start.result() for start in starts if not start.exception()]
        try:
            if errors and (required or not workers):
                raise KernelmillError(str(errors[0]))
            names, devices = [worker.device for worker in workers], -(-len(workers) // each)
            yield Pool(names, lambda jobs: _measure(threads, workers, shared_out(jobs, devices)))
        finally:
            for worker in workers:
                worker.stop()
            threads.shutdown()
            for worker in workers:
                worker.close()


def _measure(threads: ThreadPoolExecutor, workers: list[Worker], jobs: list[Job]) -> Iterator[Result]:
    waiting = iter(jobs)
    results: SimpleQueue[Result | None] = SimpleQueue()

    def work(worker: Worker) -> None:
        try:
            for job in waiting:
                for measurement, run in zip(worker.measure(job), job.runs, strict=False):
                    results.put((job, run, measurement))
        finally:
            results.put(None)

    working = [threads.submit(work, worker) for worker in workers]
    for _ in working:
        yield from iter(results.get, None)
    for each in working:
        each.result()
