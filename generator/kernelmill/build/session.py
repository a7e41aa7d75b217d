"""One build, from its request to its published files. The graph calls `compile` and `finish`."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path

from kernelmill.blueprint.load import check_code_exists
from kernelmill.build.compilers.compile import Compiled, Failed, run_compiler
from kernelmill.build.compilers.toolchain import find_compiler
from kernelmill.build.output.folder import foreign_instances, locked, publish, scratch_folder
from kernelmill.build.output.gate import apply_limits
from kernelmill.build.output.link import foreign_outputs, stage_output
from kernelmill.build.output.linker import Linker
from kernelmill.build.request import HOST_FOLDER, BuildRequest, BuildResult, output_folders
from kernelmill.build.reuse.fingerprint import Fingerprint
from kernelmill.build.reuse.inputs import build_inputs
from kernelmill.build.scheduling.budget import MemoryBudget
from kernelmill.build.scheduling.failures import compile_error
from kernelmill.build.scheduling.machine import capacity
from kernelmill.build.scheduling.objects import Objects, Runner
from kernelmill.build.scheduling.progress import Progress
from kernelmill.build.selection import select_space
from kernelmill.build.units import Toolchain, Unit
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
        """Checks the request, and writes nothing."""
        self._fingerprint = Fingerprint(request)
        self._request, self._progress = request, progress
        self._objects = Objects(request.use_cache, request.verbose, progress.say)
        self._space = select_space(request.config, request.targets, request.only)
        for blueprint in self._space.blueprints.values():
            check_code_exists(blueprint)
        self._toolchain = Toolchain(self._space, find_compiler, request.debug)
        self._sources = instance_sources(self._space.instances().values())
        self._remote: Runner | None = None
        self._out, self._instances_folder = output_folders(request.config, request.out)
        self.pending: list[Unit] = []
        self.jobs = 1
        self.interrupted: Callable[[], bool] = lambda: False
        self.result: BuildResult | None = None

    def prepare(self, cleanup: ExitStack) -> None:
        cleanup.enter_context(locked(self._out, self._progress.say, self._files_in_the_way))
        self._scratch = cleanup.enter_context(scratch_folder(self._out))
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
        remote = self._remote if _can_travel(unit) else None
        self._objects.obtain(unit, self._run_here, remote, self.interrupted)
        self._advance()
        if unit in self._objects.failures and not self._request.keep_going:
            raise compile_error({unit: self._objects.failures[unit]}, self._units)

    def finish(self) -> None:
        """Hold the code objects to the limits, link, and publish."""
        if self._objects.failures:
            raise compile_error(self._objects.failures, self._units)
        request, artifacts = self._request, self._objects.artifacts
        instances = [unit for unit in self._units if unit.instance]
        if request.shard:
            self.result = self._result(None, len(instances), 0.0, [])
            return
        code = {(unit.target_name, unit.name): artifacts[unit] for unit in instances}
        host = [artifacts[unit] for unit in self._units if not unit.instance]
        space, warnings = apply_limits(self._space, code)
        linker = Linker(self._scratch / "link", self._progress.say if request.verbose else None)
        stage = self._scratch / "stage"
        library = stage_output(space, self._toolchain, code, host, instances, linker, stage)
        published = publish(stage, self._out, library)
        rows = sum(1 for _ in space.builds())
        self.result = self._result(self._out / library.relative_to(stage), rows, linker.cpu_seconds, warnings)
        if self._objects.inputs_held_still:
            follow_gpus = not (request.targets or self._space.config.targets)
            inputs = build_inputs(self._space, self._objects.digests, linker.read, follow_gpus)
            self._fingerprint.record(self.result, inputs, published)

    def _files_in_the_way(self) -> list[Path]:
        outputs = [] if self._request.shard else foreign_outputs(self._space, self._out)
        return outputs + foreign_instances(self._instances_folder, self._sources)

    def _render(self) -> list[Unit]:
        """Host code comes first: it is the slowest to compile, and should not be left to run alone."""
        write_instances(self._sources, self._instances_folder)
        host_folder = self._out / HOST_FOLDER
        host = self._toolchain.host_units(host_folder)
        return host + self._toolchain.instance_units(self._instances_folder, host_folder)

    def _choose_jobs(self, cleanup: ExitStack) -> None:
        """SCons gets a job for each core, or for each of the cluster's, and the budget may hold some back."""
        request, machine = self._request, capacity()
        self._budget = MemoryBudget(machine, self._objects.history, self.pending)
        self.jobs = request.jobs or machine.cores
        at_once = request.jobs or self._budget.jobs()
        if request.cluster and (instances := list(filter(_can_travel, self.pending))):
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
        objects = self._objects
        compiled = sum(1 for unit in objects.compiled if unit.instance)
        result = BuildResult(
            self._out,
            library,
            rows,
            compiled=compiled,
            cached=sum(1 for unit in self._units if unit.instance) - compiled,
            compiler_seconds=link_seconds + sum(objects.artifacts[u].cpu_seconds for u in objects.compiled),
            warnings=(*self._space.warnings, *more),
        )
        self._progress.finished(result)
        return result


def _can_travel(unit: Unit) -> bool:
    """Whether a cluster's worker can compile it. Debug information has to name this machine's files."""
    return unit.recipe.target is not None and not unit.recipe.real_paths
