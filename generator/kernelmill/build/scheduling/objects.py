"""Gets the object of each unit: from the cache, from a local compiler, or from a cluster."""

import time
from collections.abc import Callable
from textwrap import indent

from kernelmill.build.compilers.compile import Artifact, Compiled, Failed, with_real_paths
from kernelmill.build.reuse.cache import Cache
from kernelmill.build.reuse.digests import Digests
from kernelmill.build.reuse.headers import HeaderFinder, Headers
from kernelmill.build.reuse.history import History
from kernelmill.build.units import Unit

SHOWN_WARNING_LINES = 12

Runner = Callable[[Unit], Compiled | Failed]


class Objects:
    def __init__(self, use_cache: bool, verbose: bool, say: Callable[[str], None]) -> None:
        self.artifacts: dict[Unit, Artifact] = {}
        self.failures: dict[Unit, Failed] = {}
        self.compiled: list[Unit] = []
        self.digests = Digests()
        self.history = History()
        self.inputs_held_still = True
        self._finder = HeaderFinder(self.digests)
        self._cache = Cache(self.digests) if use_cache else None
        self._stored = False
        self._verbose, self._say = verbose, say
        self._said: set[str] = set()

    def look_up(self, units: list[Unit]) -> list[Unit]:
        """Take what the cache has, and return the units that are left."""
        for unit in units:
            self.digests.probe(unit.recipe)  # before any compile, so that a later change is seen as one
            source = self._source_digest(unit)
            if self._cache and (found := self._cache.find(unit, source)):
                self.artifacts[unit] = found
        return [unit for unit in units if unit not in self.artifacts]

    def obtain(
        self, unit: Unit, here: Runner, remote: Runner | None, interrupted: Callable[[], bool]
    ) -> None:
        """SCons calls this from many threads, each with a unit of its own."""
        if not self._cache:
            return self._compile(unit, here, remote)
        with self._cache.turn(unit, self._source_digest(unit), interrupted):
            if found := self._cache.find(unit, self._source_digest(unit), look_again=True):
                self.artifacts[unit] = found
            else:
                self._compile(unit, here, remote)
        return None

    def close(self) -> None:
        self.history.trim()
        if self._cache and self._stored:
            self._cache.trim()

    def _source_digest(self, unit: Unit) -> str:
        return self.digests.of_file(unit.recipe.source)

    def _compile(self, unit: Unit, here: Runner, remote: Runner | None) -> None:
        recipe, began = unit.recipe, time.time_ns()
        if self._verbose:
            self._say(recipe.command())
        outcome = (remote or here)(unit)
        if remote and isinstance(outcome, Compiled) and not self._same_as_here(unit, outcome):
            cause = "a worker's headers or compiler options differ from this machine's"
            self._say_once("workers", f"warning: {cause}, so {unit} and its like are compiled here")
            outcome = here(unit)
        self.history.record(unit, outcome)
        if isinstance(outcome, Failed):
            self.failures[unit] = outcome
            return
        self.artifacts[unit] = outcome.artifact
        self.compiled.append(unit)
        self._show_warnings(unit, outcome)
        if outcome.worker_inputs:
            headers = Headers(outcome.headers, read=())
        else:
            headers = self._finder.headers(recipe, outcome.headers)
        if self.digests.held_still(recipe, headers.names, headers.read, began):
            self._store(unit, headers.names, outcome.artifact)
        else:
            self.inputs_held_still = False
            self._say_once("edited", "warning: a source changed during the build; build again to take it in")

    def _same_as_here(self, unit: Unit, compiled: Compiled) -> bool:
        return compiled.worker_inputs == self.digests.of_inputs(unit.recipe, compiled.headers)

    def _show_warnings(self, unit: Unit, compiled: Compiled) -> None:
        if lines := with_real_paths(compiled.output, unit.recipe).splitlines():
            topic, shown = (str(unit), lines) if self._verbose else (unit.kernel, lines[:SHOWN_WARNING_LINES])
            self._say_once(topic, f"{unit}:\n" + indent("\n".join(shown), "  | "))

    def _store(self, unit: Unit, headers: tuple[str, ...], artifact: Artifact) -> None:
        if not self._cache:
            return
        try:
            self._cache.store(unit, self._source_digest(unit), headers, artifact)
            self._stored = True
        except OSError as error:
            self._say_once(
                "cache", f"warning: cannot write to the cache, so the build goes on without: {error}"
            )

    def _say_once(self, topic: str, message: str) -> None:
        if topic not in self._said:
            self._said.add(topic)
            self._say(message)
