"""Gets the object of each unit: from the cache, from a local compiler, or from a cluster."""

import time
from collections.abc import Callable
from textwrap import indent

from kernelmill.build.compilers.compile import Artifact, Compiled, Failed, with_real_paths
from kernelmill.build.reuse.cache import Cache
from kernelmill.build.reuse.digests import Digests
from kernelmill.build.reuse.history import History
from kernelmill.build.units import Unit

SHOWN_WARNING_LINES = 12

Runner = Callable[[Unit], Compiled | Failed]


class Objects:
    def __init__(self, use_cache: bool, say: Callable[[str], None]) -> None:
        self.artifacts: dict[Unit, Artifact] = {}
        self.failures: dict[Unit, Failed] = {}
        self.digests = Digests()
        self.history = History()
        self.inputs_held_still = True
        self._cache = Cache(self.digests) if use_cache else None
        self._stored = False
        self._say = say
        self._said: set[str] = set()

    def look_up(self, units: list[Unit]) -> list[Unit]:
        """Take what the cache has, and return the units that are left."""
        for unit in units:
            source = self.digests.of_file(str(unit.recipe.source))
            if self._cache and (found := self._cache.find(unit, source)):
                self.artifacts[unit] = found
        return [unit for unit in units if unit not in self.artifacts]

    def compile(self, unit: Unit, runner: Runner) -> None:
        """SCons calls this from many threads, each with a unit of its own."""
        recipe, began = unit.recipe, time.time_ns()
        outcome = runner(unit)
        self.history.record(unit, outcome)
        if isinstance(outcome, Failed):
            self.failures[unit] = outcome
            return
        self.artifacts[unit] = outcome.artifact
        if lines := with_real_paths(outcome.output, recipe).splitlines()[:SHOWN_WARNING_LINES]:
            self._say_once(unit.kernel, f"{unit}:\n" + indent("\n".join(lines), "  | "))
        if self.digests.held_still(recipe.roots, (recipe.source.name, *outcome.headers), began):
            self._store(unit, outcome)
        else:
            self.inputs_held_still = False
            self._say_once("edited", "warning: a source changed during the build; build again to take it in")

    def close(self) -> None:
        self.history.trim()
        if self._cache and self._stored:
            self._cache.trim()

    def _store(self, unit: Unit, compiled: Compiled) -> None:
        if not self._cache:
            return
        try:
            self._cache.store(unit, self.digests.of_file(str(unit.recipe.source)), compiled)
            self._stored = True
        except OSError as error:
            self._say_once(
                "cache", f"warning: cannot write to the cache, so the build goes on without: {error}"
            )

    def _say_once(self, topic: str, message: str) -> None:
        if topic not in self._said:
            self._said.add(topic)
            self._say(message)
