"""Runs compiles on Dask workers. They need kernelmill and the same compiler, but no shared file system."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from kernelmill.blueprint.model import Target
from kernelmill.build.compilers.compile import Compiled, Failed
from kernelmill.build.compilers.recipe import Recipe
from kernelmill.build.compilers.toolchain import Compiler
from kernelmill.build.scheduling.worker import compile_on_worker, compiler_difference, pack_headers
from kernelmill.build.units import Unit
from kernelmill.errors import InputError, KernelmillError, Location

try:
    import distributed
except ImportError:
    raise InputError(
        "it needs Dask: run `pip install distributed` (kernelmill's `cluster` extra)", Location("--cluster")
    ) from None

CONNECT_SECONDS = 15
POLL_SECONDS = 0.05
JOBS_PER_THREAD = 2  # one compiling and one on its way, so that no worker waits for the network


@contextmanager
def dask_client(address: str, local_workers: int, say: Callable[[str], None]) -> Iterator[Any]:
    """A client of a cluster that has a worker. The address `local` starts one on loopback."""
    with ExitStack() as cleanup:
        # The client logs a traceback for each failure that also reaches us as an exception.
        log = logging.getLogger("distributed.client")
        cleanup.callback(log.setLevel, log.level)
        log.setLevel(logging.CRITICAL)
        scheduler = cleanup.enter_context(_local_cluster(local_workers)) if address == "local" else address
        try:
            client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
        except ValueError as error:
            raise InputError(f"{error}; give tcp://HOST:PORT or local", Location("--cluster")) from None
        except OSError:
            raise KernelmillError(f"no Dask scheduler answers at {address}") from None
        cleanup.enter_context(client)
        if not client.nthreads():
            say("waiting for the cluster's first worker")
            client.wait_for_workers(1)
        yield client


class Cluster:
    def __init__(self, client: Any, units: list[Unit], timeout: float) -> None:
        _check_compilers(client, {unit.recipe.target: unit.recipe.compiler for unit in units})
        self._client, self._timeout = client, timeout
        self.jobs: int = JOBS_PER_THREAD * max(1, sum(client.nthreads().values()))
        # A task, not scattered data: the scheduler can make it again when the worker that held it is lost.
        self._headers = {
            folders: client.submit(bytes, pack_headers(folders))
            for folders in {unit.recipe.include_dirs for unit in units}
        }

    def run(self, recipe: Recipe, interrupted: Callable[[], bool]) -> Compiled | Failed:
        """Blocks one of SCons's jobs until a worker is done. Dask gives a lost worker's task to another."""
        source, headers = Path(recipe.source).read_bytes(), self._headers[recipe.include_dirs]
        try:
            future = self._client.submit(
                compile_on_worker, recipe, source, headers, self._timeout, pure=False
            )
            # Not `result(timeout)`: when that runs out, Dask cancels a transfer that other threads share.
            while not interrupted():
                if future.done():
                    outcome: Compiled | Failed = future.result()
                    return outcome
                time.sleep(POLL_SECONDS)
        except distributed.KilledWorker:
            return Failed("took down every worker that tried it; they may be short of memory", "")
        except (CancelledError, OSError, distributed.client.ClosedClientError) as error:
            return Failed("was lost on the cluster", str(error))
        return Failed("was interrupted", "")


def _local_cluster(workers: int) -> Any:
    return distributed.LocalCluster(
        host="127.0.0.1",
        n_workers=workers,
        threads_per_worker=1,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its health pages, which have no off switch
        silence_logs=logging.CRITICAL,
    )


def _check_compilers(client: Any, compilers: dict[Target | None, Compiler]) -> None:
    problems = []
    for target, compiler in compilers.items():
        try:
            answers = client.run(compiler_difference, target, compiler)
        except (ImportError, AttributeError) as error:
            raise KernelmillError(f"every worker needs this version of kernelmill: {error}") from None
        problems += [f"{worker} {difference}" for worker, difference in answers.items() if difference]
    if problems:
        raise KernelmillError("\n  ".join(["the cluster's workers need the same compilers:", *problems]))
