"""One build, from its request to its published files. The graph calls `compile` and `finish`."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path

from kernelmill.blueprint.load import check_code_exists
from kernelmill.build.compilers.compile import Compiled, Failed, run_compiler
from kernelmill.build.compilers.toolchain import find_compiler
from kernelmill.build.output.folder import locked, publish, refuse_foreign_manifest, scratch_folder
from kernelmill.build.output.gate import apply_limits
from kernelmill.build.output.link import stage_output
from kernelmill.build.request import STATE_FOLDER, BuildRequest, BuildResult, output_folders
from kernelmill.build.reuse.fingerprint import Fingerprint
from kernelmill.build.reuse.inputs import input_files, python_folders
from kernelmill.build.scheduling.budget import MemoryBudget
from kernelmill.build.scheduling.failures import compile_error
from kernelmill.build.scheduling.machine import capacity
from kernelmill.build.scheduling.objects import Objects, Runner
from kernelmill.build.scheduling.progress import Progress
from kernelmill.build.selection import select_space
from kernelmill.build.units import (
    Unit,
    host_function_targets,
    host_function_units,
    host_units,
    instance_units,
)
from kernelmill.render.instances import instance_sources, write_instances


@contextmanager
def open_session(request: BuildRequest, progress: Progress) -> Iterator["Session"]:
    """Check the request, lock the folder, render, and look in the cache. Nothing is compiled yet."""
    session = Session(request, progress)
    with ExitStack() as cleanup:
        session.prepare(cleanup)
        yield session


class Session:
    def __init__(self, request: BuildRequest, progress: Progress) -> None:
        """Everything that can refuse the request happens here, before anything is written."""
        self._fingerprint = Fingerprint(request)
        self._request, self._progress = request, progress
        self._objects = Objects(request.use_cache, progress.say)
        self._space = select_space(request.config, request.targets, request.only)
        for blueprint in self._space.blueprints.values():
            check_code_exists(blueprint)
        self._compilers = {target.name: find_compiler(target) for target in self._space.targets}
        self._whole_compilers = {
            t.name: find_compiler(t, whole=True) for t in host_function_targets(self._space)
        }
        self._host_compiler = find_compiler(None)
        self._remote: Runner | None = None
        self.out, self._instances_folder = output_folders(request.config, request.out)
        refuse_foreign_manifest(self.out)
        self.pending: list[Unit] = []
        self.jobs = 1
        self.interrupted: Callable[[], bool] = lambda: False
        self.result: BuildResult | None = None

    def prepare(self, cleanup: ExitStack) -> None:
        cleanup.enter_context(locked(self.out, self._progress.say))
        self._scratch = cleanup.enter_context(scratch_folder(self.out))
        cleanup.callback(self._objects.close)
        self._fingerprint.forget()
        self._units = self._render()
        if shard := self._request.shard:
            self._units = self._units[shard[0] - 1 :: shard[1]]
        self.pending = self._objects.look_up(self._units)
        if self.pending:
            self._choose_jobs(cleanup)
            self._advance = cleanup.enter_context(self._progress.counting("compiling", len(self.pending)))

    def compile(self, unit: Unit) -> None:
        self._objects.compile(unit, self._remote if self._remote and unit.recipe.target else self._run_here)
        self._advance()
        if unit in self._objects.failures and not self._request.keep_going:
            raise compile_error({unit: self._objects.failures[unit]}, self._units)

    def finish(self) -> None:
        """Hold the code objects to the limits, link, and publish."""
        if self._objects.failures:
            raise compile_error(self._objects.failures, self._units)
        if self._request.shard:
            self.result = self._result(None, sum(1 for unit in self._units if unit.instance), 0.0, [])
            return
        artifacts = self._objects.artifacts
        code = {(unit.target_name, unit.name): artifacts[unit] for unit in self._units if unit.instance}
        host = [artifacts[unit] for unit in self._units if not unit.instance]
        space, warnings = apply_limits(self._space, code)
        work, stage = self._scratch / "link", self._scratch / "stage"
        library, link_seconds = stage_output(
            space, code, host, self._host_compiler, self._whole_compilers, work, stage
        )
        published = publish(stage, self.out, library)
        rows = sum(1 for _ in space.builds())
        self.result = self._result(self.out / library.relative_to(stage), rows, link_seconds, warnings)
        if self._objects.inputs_held_still:
            compilers = [*self._compilers.values(), *self._whole_compilers.values(), self._host_compiler]
            inputs = input_files(self._space, compilers)
            follow_gpus = not (self._request.targets or self._space.config.targets)
            self._fingerprint.record(
                self.result,
                inputs,
                python_folders(self._space),
                self._objects.digests.stamps,
                published,
                follow_gpus,
            )

    def _render(self) -> list[Unit]:
        """Host code comes first: it is the slowest to compile, and should not be left to run alone."""
        write_instances(instance_sources(self._space.instances().values()), self._instances_folder)
        host_folder = self.out / STATE_FOLDER / "host"
        units = host_units(self._space, self._host_compiler, host_folder)
        for (_, target), operator in self._space.operators.items():
            units += host_function_units(operator, self._whole_compilers, self._instances_folder, host_folder)
            units += instance_units(operator, self._compilers[target], self._instances_folder)
        return units

    def _choose_jobs(self, cleanup: ExitStack) -> None:
        """SCons gets a job for each core, or for each of the cluster's, and the budget may hold some back."""
        request, machine = self._request, capacity()
        self._budget = MemoryBudget(machine, self._objects.history, self.pending)
        self.jobs = request.jobs or machine.cores
        at_once = request.jobs or self._budget.jobs()
        if request.cluster and (instances := [unit for unit in self.pending if unit.recipe.target]):
            from kernelmill.build.scheduling.cluster import Cluster, dask_client

            client = cleanup.enter_context(dask_client(request.cluster, at_once, self._progress.say))
            cluster = Cluster(client, instances, request.timeout)
            self._remote = lambda unit: cluster.run(unit.recipe, self.interrupted)
            self.jobs = at_once = request.jobs or cluster.jobs
        cached = len(self._units) - len(self.pending)
        self._progress.say(f"compiling {len(self.pending)} files, {at_once} at once; {cached} are cached")

    def _run_here(self, unit: Unit) -> Compiled | Failed:
        user_chose = self._request.jobs and not self._remote
        with nullcontext() if user_chose else self._budget.room_for(unit):
            outcome = run_compiler(unit.recipe, self._scratch, self._request.timeout, self.interrupted)
            self._budget.observe(unit, outcome.peak_bytes)
        return outcome

    def _result(self, library: Path | None, rows: int, link_seconds: float, more: list[str]) -> BuildResult:
        compiled = sum(1 for unit in self.pending if unit.instance)
        result = BuildResult(
            self.out,
            library,
            rows,
            compiled=compiled,
            cached=sum(1 for unit in self._units if unit.instance) - compiled,
            compiler_seconds=link_seconds + sum(self._objects.artifacts[u].cpu_seconds for u in self.pending),
            warnings=(*self._space.warnings, *more),
        )
        self._progress.finished(result)
        return result
