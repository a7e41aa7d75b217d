"""Finds, for each instance of an operator, a small problem that it serves."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, lru_cache
from itertools import islice, product

from kernelmill.blueprint.model import Kernel, Value
from kernelmill.errors import KernelmillError, spell
from kernelmill.library.calls import PreparedCall
from kernelmill.profile.jobs import Job, Run
from kernelmill.profile.problems import Problems, problem_text
from kernelmill.profile.small_facts import small_facts, waived_atoms
from kernelmill.space.model import Call, Guard, Instance
from kernelmill.space.serving.candidates import Tiers
from kernelmill.space.serving.keys import Demand, key_of, routes_by_key

_MOST_TRIES = 32

Traits = dict[str, Value]


class Reach:
    def __init__(self, problems: Problems) -> None:
        self._problems, self._blueprint = problems, problems.operator.blueprint
        self._routes = routes_by_key(self._blueprint, problems.target)
        self._tiers = {
            name: Tiers(each.kernel, each.instances) for name, each in problems.space.kernels.items()
        }
        self._contexts = cache(self._find_contexts)
        self._guards = cache(self._find_guards)
        # Instances with neighbouring names share their problems, and each prepared call holds arrays.
        self._attempts = lru_cache(64)(self._make_attempts)

    def jobs(self, names: Iterable[str]) -> list[Job]:
        """Instances that can share a problem do, since making its reference costs more than a run."""
        jobs: dict[tuple[str, str], Job] = {}
        for name in names:
            job = self._job(self._problems.instances[name])
            earlier = jobs.get(key := (problem_text(job.problem), job.refusal))
            jobs[key] = replace(earlier, runs=earlier.runs + job.runs) if earlier else job
        return list(jobs.values())

    def _job(self, instance: Instance) -> Job:
        causes = []
        for call in islice(self._wanted_calls(instance), _MOST_TRIES):
            try:
                for job, prepared in self._attempts(tuple(call.traits.items()), tuple(call.facts.items())):
                    if isinstance(run := self._run(instance, call, job, prepared), Run):
                        return replace(job, runs=(run,))
                    causes.append(f"from_traits gave {self._problems.brief(job.problem)}, but {run}")
            except KeyError as error:
                causes.append(f"from_traits failed for {problem_text(call.traits)}: it has no {error}")
            except (KernelmillError, ValueError, TypeError) as error:
                causes.append(f"from_traits failed for {problem_text(call.traits)}: {error}")
        causes.append("no call can launch it: its route is closed, or lacks an instance of another kernel")
        run = Run(instance.name, (instance.name,), dispatched=False, tunable=False)
        return Job(self._problems.from_texts({}), None, None, (run,), f"not reached: {causes[0]}")

    def _run(self, instance: Instance, wanted: Call, job: Job, prepared: PreparedCall) -> Run | str:
        """Or why the problem will not do. One that lacks a wanted trait would leave that code untried."""
        assert job.call is not None
        for axis in instance.kernel.keyed:
            if (found := job.call.traits.get(axis.name)) != wanted.traits[axis.name]:
                return f"that call has {axis.name}={spell(found)}, not {spell(wanted.traits[axis.name])}"
        try:
            launched = tuple(prepared.select([instance.name]))
        except KernelmillError as error:
            return str(error)
        dispatched = launched == tuple(prepared.select())
        return Run(instance.name, launched, dispatched, tunable=dispatched)

    def _make_attempts(
        self, traits: tuple[tuple[str, Value], ...], facts: tuple[tuple[str, int], ...]
    ) -> list[tuple[Job, PreparedCall]]:
        problems, attempts = self._problems, []
        made = problems.operator.module.from_traits(dict(traits), dict(facts))
        for options in [made] if isinstance(made, Mapping) else made:
            prepared = problems.blank_call(problem := problems.from_texts(options))
            attempts.append((Job(problem, problems.work(problem), prepared.describe()), prepared))
        return attempts

    def _wanted_calls(self, instance: Instance) -> Iterator[Call]:
        waived = waived_atoms(self._blueprint, self._problems.target, instance)
        own = tuple(instance[axis.name] for axis in instance.kernel.keyed)
        for traits, others in self._contexts(instance.kernel, own):
            for guards in product(*others):
                needed = [atom for guard in (instance.guard, *guards) for atom in guard]
                if (facts := small_facts(self._blueprint, traits, needed, waived)) is not None:
                    yield Call(traits, facts)

    def _find_contexts(self, kernel: Kernel, own: Demand) -> list[tuple[Traits, list[list[Guard]]]]:
        """Calls' traits that open a route with this kernel, and the guards of that route's other kernels.

        They have the instance's own values if a call can, and else the nearest that those serve.
        """
        served = [axis.serves[value].items() for axis, value in zip(kernel.keyed, own, strict=True)]
        for pairs in sorted(product(*served), key=lambda pairs: sum(steps for _, steps in pairs)):
            fixed = {axis.name: [value] for axis, (value, _) in zip(kernel.keyed, pairs, strict=True)}
            if found := list(islice(self._open_routes(kernel, fixed), _MOST_TRIES)):
                return found
        return []

    def _open_routes(
        self, kernel: Kernel, fixed: dict[str, list[Value]]
    ) -> Iterator[tuple[Traits, list[list[Guard]]]]:
        keyed = self._blueprint.keyed
        for values in product(*(fixed.get(axis.name, axis.values) for axis in keyed)):
            traits = {axis.name: value for axis, value in zip(keyed, values, strict=True)}
            for route in self._routes[key_of(keyed, traits)]:
                if kernel.name in (names := self._blueprint.routes[route].kernels):
                    others = [self._blueprint.kernels[name] for name in names if name != kernel.name]
                    guards = [self._guards(k.name, tuple(traits[a.name] for a in k.keyed)) for k in others]
                    yield from [(traits, guards)] if all(guards) else []

    def _find_guards(self, kernel: str, demand: Demand) -> list[Guard]:
        """Of a kernel's instances that serve the demand, the least demanding first."""
        instances = self._problems.space.kernels[kernel].instances
        guards = {instances[index].guard for tier in self._tiers[kernel](demand) for index in tier}
        return sorted(guards, key=lambda guard: (len(guard), guard))
