"""Spreads jobs over Dask workers, one for each GPU. They need kernelmill, but no shared file system."""

import io
import socket
import tempfile
import threading
import uuid
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from kernelmill.build.scheduling.cluster import dask_client, distributed  # type: ignore[attr-defined]
from kernelmill.errors import KernelmillError
from kernelmill.profile.jobs import Job
from kernelmill.profile.running.child import Setup
from kernelmill.profile.running.devices import Pool, Result, shared_out
from kernelmill.profile.running.measure import Measurement
from kernelmill.profile.running.process import Child
from kernelmill.profile.running.worker import Worker


class Seen(NamedTuple):
    """The GPUs that a worker can use. Each worker may number them in its own way."""

    host: str
    bus_ids: dict[int, str]  # by ordinal


class _RemoteSweep:
    """A sweep's copy of the library on a Dask worker, and its child process there."""

    def __init__(self, setup: Setup, archive: bytes) -> None:
        self.folder = tempfile.TemporaryDirectory(prefix="kernelmill-")
        zipfile.ZipFile(io.BytesIO(archive)).extractall(self.folder.name)
        self.setup = setup._replace(folder=Path(self.folder.name))
        self.worker: Worker | None = None
        self.lock = threading.Lock()  # a Dask worker may have several threads, but the child is one


_sweeps: dict[str, _RemoteSweep] = {}


def _receive(sweep: str, setup: Setup, archive: bytes) -> Seen:
    _sweeps[sweep] = _RemoteSweep(setup, archive)
    with closing(Child(_sweeps[sweep].setup)) as child:  # so that the worker itself holds no GPU's memory
        return Seen(socket.gethostname(), child.ask(("list",)))


def _open(sweep: str, ordinal: int) -> str:
    worker = _sweeps[sweep].worker = Worker(_sweeps[sweep].setup._replace(ordinal=ordinal))
    return worker.device


def _measure(sweep: str, job: Job) -> list[Measurement]:
    remote = _sweeps[sweep]
    assert remote.worker is not None
    with remote.lock:
        return list(remote.worker.measure(job))


def _close(sweep: str) -> None:
    if remote := _sweeps.pop(sweep, None):
        if remote.worker:
            remote.worker.stop()
            with remote.lock:
                remote.worker.close()
        remote.folder.cleanup()


def share_out_devices(workers: Mapping[str, Seen]) -> dict[str, int]:
    """Each worker's ordinal: that of its first GPU among those with the fewest other workers."""
    taken: Counter[tuple[str, str]] = Counter()
    ordinals = {}
    for worker, (host, bus_ids) in sorted(workers.items(), key=lambda each: len(each[1].bus_ids)):
        # With no usable device, opening the first one says why.
        _, ordinals[worker] = min(((taken[host, bus], n) for n, bus in bus_ids.items()), default=(0, 0))
        taken[host, bus_ids.get(ordinals[worker], "")] += 1
    return ordinals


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
        workers = sorted(client.nthreads())

        def submit(worker: str, function: Callable[..., object], *arguments: object) -> Any:
            return client.submit(function, sweep, *arguments, workers=[worker], pure=False)

        try:
            arrivals = {worker: submit(worker, _receive, setup, archive) for worker in workers}
            ordinals = share_out_devices({worker: arrival.result() for worker, arrival in arrivals.items()})
            devices = client.gather([submit(worker, _open, ordinals[worker]) for worker in workers])
            yield Pool(devices, lambda jobs: _results(client, sweep, workers, jobs))
        except ImportError as error:
            raise KernelmillError(f"every worker needs this version of kernelmill: {error}") from None
        except (CancelledError, distributed.KilledWorker) as error:
            raise KernelmillError(f"the cluster lost the sweep; run it again to resume: {error}") from None
        finally:
            if client.status == "running":
                client.run(_close, sweep, on_error="ignore")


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
