"""Runs one operator's jobs: skips the rows that the CSV already has, and measures the rest."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from kernelmill.build.scheduling.machine import capacity
from kernelmill.build.scheduling.progress import Progress
from kernelmill.errors import InputError
from kernelmill.library.device import device_count
from kernelmill.profile.columns import FROM_DISPATCH, Row
from kernelmill.profile.jobs import Job, Run
from kernelmill.profile.problems import Problems
from kernelmill.profile.results import Results, open_results
from kernelmill.profile.rows import Rows
from kernelmill.profile.running.child import Setup
from kernelmill.profile.running.devices import Pool, helper_count, local_pool
from kernelmill.profile.running.measure import Measurement
from kernelmill.profile.settings import EVERY_ELEMENT, Settings

GPU_TIMEOUT, EMULATOR_TIMEOUT = 60.0, 3600.0
_LOCAL_EMULATOR_WORKERS = 2
_RUNS_WORTH_A_PROCESS = 16


@dataclass(frozen=True)
class Placement:
    """Where instances run, and when one is given up."""

    timeout: float | None = None
    max_failures: int | None = None
    devices: Sequence[int] = ()
    cluster: str | None = None

    def __post_init__(self) -> None:
        if self.cluster and self.devices:
            raise InputError("--devices names this machine's GPUs, so it cannot go with --cluster")


class Sweep:
    """`command` is `profile`, with a row for each problem and instance, or `verify`, with one an instance."""

    def __init__(self, command: str, problems: Problems, jobs: list[Job], settings: Settings) -> None:
        self._problems, self._jobs, self._settings = problems, jobs, settings
        self._rows = Rows(problems, settings, command)
        self.columns = self._rows.columns

    def run(self, results: Results, placement: Placement, progress: Progress) -> list[Row]:
        """This sweep's rows, those from an earlier start included."""
        with self._pool(placement, progress) as pool:
            kept, rows, jobs = self._resume(results.rows, pool.devices)
            if rows:
                progress.say(f"resuming: {results.path} has {len(rows)} of the rows")
            results.keep(kept)
            total = sum(max(len(job.runs), 1) for job in jobs)
            with progress.counting(self._problems.operator.name, total) as advance:
                for row in self._measure(pool, jobs, progress):
                    rows.append(row)
                    results.add(row)
                    advance()
        return rows

    def _measure(self, pool: Pool, jobs: list[Job], progress: Progress) -> Iterator[Row]:
        for job in jobs:
            for run in (job.runs or [None]) if job.refusal else ():
                yield self._rows.row(job, run, Measurement("not_supported", message=job.refusal))
        for job, run, measurement in pool.measure([job for job in jobs if not job.refusal]):
            if self._settings.kname or measurement.printed:
                progress.say(f"{self._problems.brief(job.problem)}: {' '.join(run.instances)}")
            if measurement.printed:
                progress.say(measurement.printed.removesuffix("\n"))
            yield self._rows.row(job, run, measurement)

    def _resume(self, old: list[Row], devices: list[str]) -> tuple[list[Row], list[Row], list[Job]]:
        """The old rows to keep, those of them that this sweep would make, and the jobs that remain."""
        comparable: dict[tuple[str, ...], list[Row]] = {}
        for row in old:
            if row["operator"] == self._problems.operator.name and row.get("device", "") in ("", *devices):
                comparable.setdefault(self._identity(row), []).append(row)
        done: list[Row] = []
        stale: set[int] = set()

        def needed(job: Job, run: Run | None) -> bool:
            planned = self._rows.row(job, run, Measurement(""))
            earlier = comparable.get(self._identity(planned), [])
            valid = [row for row in earlier if run and not job.refusal and self._stands(row, planned)]
            stale.update({*map(id, earlier)} - {*map(id, valid)})
            for row in valid:
                row.update({name: planned[name] for name in FROM_DISPATCH})
            done.extend(valid[-1:])
            return not valid

        jobs = []
        for job in self._jobs:
            if comparable:
                needed(job, None)  # an old refusal goes, whatever happens now
            runs = tuple(run for run in job.runs if not comparable or needed(job, run))
            if (
                self._settings.cutoff
            ):  # dispatch's pick first, so that -cutoff has a good time to compare with
                runs = tuple(sorted(runs, key=lambda run: not run.dispatched))
            jobs += [replace(job, runs=runs)] if runs or job.refusal else []
        return [row for row in old if id(row) not in stale], done, jobs

    def _identity(self, row: Row) -> tuple[str, ...]:
        """A new row replaces the old ones with its identity."""
        if row.get("run.command") == "verify":
            return row["target"], row.get("instance", "")
        return row["target"], row.get("instance", ""), self._problems.respelt(row["problem"]), row["init"]

    def _stands(self, row: Row, planned: Row) -> bool:
        """Whether an old row answers what this sweep asks."""
        settings = self._settings
        if any(row.get(name) != planned[name] for name in ("run_hash", "problem", "run.seed")):
            return False
        if row["status"] == "incorrect":
            return True
        verified = row["status"] == "passed" or (row["status"] == "not_verified" and not settings.v)
        enough = settings.v != EVERY_ELEMENT or row.get("run.command") == "verify" or _is_whole(row)
        timed = not settings.repeat or (bool(row["time_ms"]) and row.get("run.timing") == settings.timing)
        return verified and enough and timed

    def _pool(self, placement: Placement, progress: Progress) -> AbstractContextManager[Pool]:
        target, operator = self._problems.target, self._problems.operator
        if not (jobs := [job for job in self._jobs if not job.refusal]):
            return nullcontext(Pool([], lambda jobs: iter(())))
        timeout = placement.timeout or (EMULATOR_TIMEOUT if target.emulated else GPU_TIMEOUT)
        folder = operator.library.folder
        setup = Setup(folder, operator.name, target.name, self._settings, timeout, placement.max_failures)
        if placement.cluster:
            from kernelmill.profile.running.cluster import cluster_pool

            local = placement.cluster == "local" and (
                _LOCAL_EMULATOR_WORKERS if target.emulated else self._device_count()
            )
            return cluster_pool(setup, placement.cluster, local, progress.say)
        if target.emulated:
            # Emulators spoil each other's times, so several run only if nothing is timed.
            wanted = 1 + sum(len(job.runs) for job in jobs) // _RUNS_WORTH_A_PROCESS
            copies = 1 if self._settings.repeat else min(wanted, capacity().cores)
            return local_pool(setup, placement.devices or [0] * copies, required=True, helpers=0)
        ordinals = placement.devices or range(self._device_count())
        return local_pool(setup, ordinals, bool(placement.devices), helper_count(len(ordinals), jobs))

    def _device_count(self) -> int:
        """At least 1: with no device, a worker's own failure says why."""
        return max(device_count(self._problems.operator.library.native, self._problems.target), 1)


def _is_whole(row: Row) -> bool:
    return row.get("run.compared") == row.get("run.outputs")


def run_sweeps(
    sweeps: Sequence[Sweep], csv: Path | None, overwrite: bool, placement: Placement, progress: Progress
) -> list[list[Row]]:
    """Each sweep's rows. They share one CSV."""
    with open_results(csv, [name for sweep in sweeps for name in sweep.columns], overwrite) as results:
        return [sweep.run(results, placement, progress) for sweep in sweeps]
