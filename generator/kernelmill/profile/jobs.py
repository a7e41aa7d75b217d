"""Decides which instances run on a problem."""

import difflib
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple

from kernelmill.errors import InputError, NoInstanceError
from kernelmill.library.calls import PreparedCall
from kernelmill.profile.options import Problem, Work
from kernelmill.profile.problems import Problems
from kernelmill.space.model import Call, Instance
from kernelmill.space.serving.candidates import steps_from


class Run(NamedTuple):
    """One row: the instance that it is about, and all that the call launches with it."""

    instance: str
    instances: tuple[str, ...]
    dispatched: bool
    tunable: bool  # whether a tuning table can make dispatch pick it
    tunables: int = 0  # how many of its kernel's are, measured or not; 0 if they were not counted


@dataclass(frozen=True)
class Job:
    problem: Problem
    work: Work | None
    call: Call | None
    runs: tuple[Run, ...] = ()
    refusal: str = ""  # why nothing runs; `runs` then holds the instances that it concerns, if any


@dataclass(frozen=True)
class Choosing:
    """Without any of these, only what dispatch picks runs."""

    all: bool = False
    nearest: bool = False
    include: Sequence[str] = field(default_factory=tuple)
    exclude: Sequence[str] = field(default_factory=tuple)

    def allows(self, name: str) -> bool:
        included = not self.include or any(_matches(name, pattern) for pattern in self.include)
        return included and not any(_matches(name, pattern) for pattern in self.exclude)

    def check_patterns(self, names: Collection[str], owner: str) -> None:
        for pattern in (*self.include, *self.exclude):
            if not any(_matches(name, pattern) for name in names):
                near = difflib.get_close_matches(pattern[:200], names, n=3, cutoff=0)
                heading = f"no instance of {owner} matches '{pattern}'; the nearest names are"
                raise InputError("\n  ".join([heading, *near]))


def _matches(name: str, pattern: str) -> bool:
    return fnmatchcase(name, pattern) if any(mark in pattern for mark in "*?[") else pattern in name


class Planner:
    def __init__(self, problems: Problems, choosing: Choosing) -> None:
        self._problems, self._choosing = problems, choosing
        self.instances = problems.instances
        choosing.check_patterns(self.instances, problems.operator.name)

    def job(self, problem: Problem) -> Job:
        prepared, work, call = self._problems.blank_call(problem), self._problems.work(problem), None
        try:
            call = prepared.describe()
            dispatched = tuple(prepared.select())
        except (InputError, NoInstanceError) as error:
            return Job(problem, work, call, refusal=str(error))
        if not dispatched:
            return Job(problem, work, None, refusal="the problem is empty, so nothing runs")
        runs = self._runs(prepared, call, dispatched)
        return Job(problem, work, call, runs, "" if runs else "no instance that the filters leave serves it")

    def _runs(self, prepared: PreparedCall, call: Call, dispatched: tuple[str, ...]) -> tuple[Run, ...]:
        choosing = self._choosing
        if not (choosing.all or choosing.nearest or choosing.include or choosing.exclude):
            main = max(dispatched, key=lambda name: len(self.instances[name].values))
            return (Run(main, dispatched, dispatched=True, tunable=True),)
        candidates = prepared.candidates()
        tunable = self._tunable(candidates, call, dispatched)
        names = filter(choosing.allows, tunable if choosing.nearest else candidates)
        launched = {name: tuple(prepared.select([name])) for name in sorted(names)}
        counts = Counter(self.instances[name].kernel for name in tunable)
        return tuple(
            Run(name, each, each == dispatched, name in tunable, counts[self.instances[name].kernel])
            for name, each in launched.items()
        )

    def _tunable(self, names: list[str], call: Call, dispatched: tuple[str, ...]) -> set[str]:
        """For each dispatched kernel and set of choices, the instance that would run if those choices won.

        A table changes choices only, so that is the least padded one that is as near as dispatch's pick.
        """

        def steps(instance: Instance) -> int | None:
            return steps_from(instance.kernel, instance.values, call.traits)

        tiers = {self.instances[name].kernel.name: steps(self.instances[name]) for name in dispatched}
        best: dict[tuple[object, ...], str] = {}
        for each in sorted((self.instances[name] for name in names), key=_guarded_values):
            if each.kernel.name in tiers and steps(each) == tiers[each.kernel.name]:
                best.setdefault((each.kernel.name, *each.values[len(each.kernel.traits) :]), each.name)
        return {*best.values(), *dispatched}


def _guarded_values(instance: Instance) -> list[int]:
    values = ((axis, instance[axis.name]) for axis in instance.kernel.traits if not axis.keyed)
    return [0 if value is None else axis.values.index(value) for axis, value in values]
