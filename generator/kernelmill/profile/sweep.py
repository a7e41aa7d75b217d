"""One `kernelmill profile`: plans the rows, skips those that its CSV has, and measures the rest."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path

from kernelmill.build.scheduling.progress import Progress
from kernelmill.errors import InputError
from kernelmill.library.device import device_count
from kernelmill.profile import results
from kernelmill.profile.describe import open_problems
from kernelmill.profile.jobs import Choosing, Job, Planner, Run
from kernelmill.profile.problems import problem_text
from kernelmill.profile.rows import Row, Rows
from kernelmill.profile.running.child import Setup
from kernelmill.profile.running.devices import Pool, helper_count, local_pool
from kernelmill.profile.running.measure import Measurement

GPU_TIMEOUT, EMULATOR_TIMEOUT = 60.0, 3600.0
_LOCAL_EMULATOR_WORKERS = 2


@dataclass(frozen=True)
class ProfileRequest:
    lib: Path
    operator: str
    words: Sequence[str] = ()
    target: str | None = None
    files: Sequence[Path] = ()
    traces: Sequence[Path] = ()
    choosing: Choosing = field(default_factory=Choosing)
    csv: Path | None = None
    overwrite: bool = False
    timeout: float | None = None
    max_failures: int | None = None
    devices: Sequence[int] = ()
    cluster: str | None = None


def _identity(row: Row) -> tuple[str, ...]:
    return tuple(row.get(column, "") for column in ("operator", "target", "problem", "init", "instance"))


class Sweep:
    """Making one checks all of the input; nothing is written before `run`."""

    def __init__(self, request: ProfileRequest, progress: Progress) -> None:
        if request.cluster and request.devices:
            raise InputError("--devices names this machine's GPUs, so it cannot go with --cluster")
        self._request, self._progress = request, progress
        self.problems = open_problems(request.lib, request.operator, request.target)
        problems, self._settings = self.problems.read(request.words, request.files, request.traces)
        planner = Planner(self.problems, request.choosing)
        self._jobs = [planner.job(problem) for problem in problems]
        self._rows = Rows(self.problems, planner.instances, self._settings.init)
        self.labels = {problem_text(problem): self.problems.brief(problem) for problem in problems}

    def run(self) -> list[Row]:
        """This sweep's rows, those from an earlier start included."""
        path = self._request.csv
        with ExitStack() as stack:
            stack.enter_context(results.exclusive(path) if path else nullcontext())
            columns, old = results.read_rows(path) if path and not self._request.overwrite else ([], [])
            pool = stack.enter_context(self._pool())
            kept, rows, jobs = self._resume(old, pool.devices)
            columns = list(dict.fromkeys([*columns, *self._rows.columns]))
            write = stack.enter_context(results.appending(path, columns, kept)) if path else None
            total = sum(max(len(job.runs), 1) for job in jobs)
            advance = stack.enter_context(self._progress.counting("profiling", total))
            for row in self._measure(pool, jobs):
                rows.append(row)
                if write:
                    write(row)
                advance()
        return rows

    def _measure(self, pool: Pool, jobs: list[Job]) -> Iterator[Row]:
        for job in jobs:
            if job.refusal:
                yield self._rows.row(job, None, Measurement("not_supported", message=job.refusal))
        for job, run, measurement in pool.measure([job for job in jobs if job.runs]):
            if self._settings.kname:
                self._progress.say(f"{self.labels[problem_text(job.problem)]}: {' '.join(run.instances)}")
            yield self._rows.row(job, run, measurement)

    def _resume(self, old: list[Row], devices: list[str]) -> tuple[list[Row], list[Row], list[Job]]:
        """The old rows to keep, those of them that this sweep would make, and the jobs that remain."""
        replaceable = {_identity(row): row for row in old if row["device"] in ("", *devices)}
        done: list[Row] = []
        stale: set[int] = set()

        def needed(job: Job, run: Run | None) -> bool:
            planned = self._rows.row(job, run, Measurement(""))
            earlier = replaceable.get(_identity(planned))
            if earlier and run and earlier["run_hash"] == planned["run_hash"] and self._suffices(earlier):
                earlier.update(dispatched=planned["dispatched"], tunable=planned["tunable"])
                done.append(earlier)
                return False
            stale.add(id(earlier))
            return True

        jobs = []
        for job in self._jobs:
            needed(job, None)  # an old refusal goes, whatever happens now
            runs = tuple(run for run in job.runs if needed(job, run))
            if self._settings.cutoff:  # dispatch's pick is a good time to hold the others to
                runs = tuple(sorted(runs, key=lambda run: not run.dispatched))
            jobs += [replace(job, runs=runs)] if runs or job.refusal else []
        if done:
            self._progress.say(f"resuming: {self._request.csv} has {len(done)} of the rows (see --overwrite)")
        return [row for row in old if id(row) not in stale], done, jobs

    def _suffices(self, row: Row) -> bool:
        verified = row["status"] == "passed" or (row["status"] == "not_verified" and not self._settings.v)
        return row["status"] == "incorrect" or (
            verified and bool(row["time_ms"] or not self._settings.repeat)
        )

    def _pool(self) -> AbstractContextManager[Pool]:
        request, target, library = self._request, self.problems.target, self.problems.operator.library
        if not (jobs := [job for job in self._jobs if job.runs]):
            return nullcontext(Pool([], lambda jobs: iter(())))
        timeout = request.timeout or (EMULATOR_TIMEOUT if target.emulated else GPU_TIMEOUT)
        setup = Setup(
            library.folder,
            request.operator,
            target.name,
            self._settings,
            timeout,
            target.emulated,
            request.max_failures,
        )
        if request.cluster:
            from kernelmill.profile.running.cluster import cluster_pool

            local = request.cluster == "local" and (
                _LOCAL_EMULATOR_WORKERS if target.emulated else self._device_count()
            )
            return cluster_pool(setup, request.cluster, local, self._progress.say)
        ordinals = request.devices or range(self._device_count())
        # An emulator shares the cores with its helpers, which would spoil its times.
        helpers = 0 if target.emulated else helper_count(len(ordinals), jobs)
        return local_pool(setup, ordinals, bool(request.devices), helpers)

    def _device_count(self) -> int:
        """At least 1: with no device, a worker's own failure says why."""
        return max(device_count(self.problems.operator.library.native, self.problems.target), 1)
