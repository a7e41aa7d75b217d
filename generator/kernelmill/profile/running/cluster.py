"""Spreads jobs over Dask workers, one for each GPU. They need kernelmill, but no shared file system."""

import io
import tempfile
import threading
import uuid
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from kernelmill.build.scheduling.cluster import dask_client, distributed  # type: ignore[attr-defined]
from kernelmill.errors import KernelmillError
from kernelmill.library.device import device_count
from kernelmill.library.loader import Library
from kernelmill.profile.jobs import Job
from kernelmill.profile.running.child import Setup
from kernelmill.profile.running.devices import Pool, Result, shared_out
from kernelmill.profile.running.measure import Measurement
from kernelmill.profile.running.worker import Worker


class _Guest:
    """A sweep's copy of the library on a Dask worker, and its child process there."""

    def __init__(self, setup: Setup, archive: bytes, rank: int) -> None:
        self.folder = tempfile.TemporaryDirectory(prefix="kernelmill-")
        zipfile.ZipFile(io.BytesIO(archive)).extractall(self.folder.name)
        library = Library(self.folder.name, setup.target)
        ordinal = rank % max(device_count(library.native, library.current_target()), 1)
        self.worker = Worker(setup._replace(folder=library.folder, ordinal=ordinal))
        self.turn = threading.Lock()  # two threads must not time on one GPU at once


_guests: dict[str, _Guest] = {}


def _arrive(sweep: str, setup: Setup, archive: bytes, rank: int) -> str:
    _guests[sweep] = _Guest(setup, archive, rank)
    return _guests[sweep].worker.device


def _measure(sweep: str, job: Job) -> list[Measurement]:
    with _guests[sweep].turn:
        return list(_guests[sweep].worker.measure(job))


def _leave(sweep: str) -> None:
    if guest := _guests.pop(sweep, None):
        guest.worker.stop()
        with guest.turn:
            guest.worker.close()
        guest.folder.cleanup()


def _archive(folder: Path) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for path in (*(folder / "lib").rglob("*"), *(folder / "share").rglob("*")):
            archive.write(path, path.relative_to(folder))
    return content.getvalue()


@contextmanager
def cluster_pool(
    setup: Setup, address: str, local_workers: int, say: Callable[[str], None]
) -> Iterator[Pool]:
    sweep, archive = uuid.uuid4().hex, _archive(setup.folder)
    with dask_client(address, local_workers, say) as client:
        ranks: Counter[str] = Counter()
        arrivals = {}
        for worker in sorted(client.nthreads()):
            host = worker.rpartition(":")[0]
            arrivals[worker] = client.submit(_arrive, sweep, setup, archive, ranks[host], workers=[worker])
            ranks[host] += 1
        try:
            devices = [arrival.result() for arrival in arrivals.values()]
            yield Pool(devices, lambda jobs: _results(client, sweep, list(arrivals), jobs))
        except ImportError as error:
            raise KernelmillError(f"every worker needs this version of kernelmill: {error}") from None
        except (CancelledError, distributed.KilledWorker) as error:
            raise KernelmillError(f"the cluster lost the sweep; run it again to resume: {error}") from None
        finally:
            if client.status == "running":
                client.run(_leave, sweep, on_error="ignore")


def _results(client: Any, sweep: str, workers: list[str], jobs: list[Job]) -> Iterator[Result]:
    futures = {
        client.submit(_measure, sweep, job, workers=workers, pure=False): job
        for job in shared_out(jobs, len(workers))
    }
    finished: SimpleQueue[Any] = SimpleQueue()
    for future in futures:
        future.add_done_callback(finished.put)
    while futures:
        try:
            future = finished.get(timeout=5)
        except Empty:
            if not set(workers) & set(client.nthreads()):
                raise CancelledError("its workers are gone") from None
            continue
        job = futures.pop(future)
        yield from ((job, run, each) for run, each in zip(job.runs, future.result(), strict=True))
