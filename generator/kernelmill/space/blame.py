"""Finds why no instance of a kernel serves a call: a guard, a rule, or a line of the library config."""

from collections.abc import Sequence
from dataclasses import replace

from kernelmill.blueprint.scope import kernel_scope
from kernelmill.blueprint.symbols import TARGET, has_value
from kernelmill.blueprint.terms import TRUE, Term, all_of, any_of
from kernelmill.errors import spell
from kernelmill.space.config.model import Allowed, LibraryConfig, Subset
from kernelmill.space.config.subsets import Clause, clauses, filters, in_subsets
from kernelmill.space.enumeration.instances import instance_maker
from kernelmill.space.enumeration.pool import solve, step_limit
from kernelmill.space.enumeration.solver import RowTest, Solutions
from kernelmill.space.model import Call, Instance, OperatorSpace
from kernelmill.space.serving.candidates import steps_from

MAX_ROWS = 50_000


class Blame:
    def __init__(
        self, config: LibraryConfig, only: str | None, space: OperatorSpace, kernel: str, call: Call
    ) -> None:
        self._config, self._filters, self._call = config, config.filters(only), call
        self._operator, self._target = config.operators[space.blueprint.operator], space.target
        self._blueprint = self._operator.blueprint
        self._kernel = self._blueprint.kernels[kernel]
        self._scope = kernel_scope(self._blueprint, self._kernel)
        self._maker = instance_maker(self._blueprint, self._kernel, self._target)

    def _solutions(self, *conditions: Term) -> Solutions:
        return Solutions(
            self._kernel, all_of(conditions).given(TARGET, self._target.plain_name), step_limit(self._config)
        )

    def lines(self) -> list[str]:
        traits = all_of(
            has_value(
                axis, [value for value in axis.values if self._call.traits[axis.name] in axis.serves[value]]
            )
            for axis in self._kernel.keyed
        )
        guards = [term.given_all(self._call.facts) for _, _, term in self._maker.guards]
        serves = all_of([traits, *guards, self._maker.valid])
        if self._solutions(serves).count:
            return self._blame_config(serves)
        return [self._blame_blueprint(traits, guards)]

    def _blame_blueprint(self, traits: Term, guards: Sequence[Term]) -> str:
        """Names the first guard, or else the first rule, after which nothing could serve the call."""
        condition = all_of([traits, self._scope.combinations])
        # Pipelines without a warp GEMM do not count here, or a missing one would be blamed on their rules.
        drawn = [self._scope.present(axis) for axis in self._kernel.choices if axis.kind == "warp_gemm"]
        if not self._solutions(condition, any_of(drawn or [TRUE])).count:
            return f"{self._target.name} has no warp GEMM that {self._kernel.name} can use for these traits."
        causes = [
            f"the guard on {n} ({e.location}) holds for no instance that could serve it."
            for n, e, _ in self._maker.guards
        ]
        causes += [
            f"rule {r.name} ({r.require.location}) rejects what would serve it: {r.because}."
            for r in self._scope.rules
        ]
        for cause, term in zip(causes, [*guards, *self._scope.rules.values()], strict=True):
            if not self._solutions(condition := all_of([condition, term])).count:
                return cause
        return causes[-1]

    def _blame_config(self, serves: Term) -> list[str]:
        subsets = in_subsets(self._blueprint, self._kernel, self._target, self._operator.subsets)
        if self._solutions(serves, subsets).count:
            causes = self._blame_filters(all_of([serves, subsets])) or [self._blame_pruning()]
        elif self._operator.subsets:
            causes = self._blame_filters(serves) + self._blame_subset(serves)
        else:
            causes = [f"{self._operator.location} does not name it."]
        return [f"the blueprint allows it; {causes[0]}", *causes[1:]]

    def _blame_filters(self, condition: Term) -> list[str]:
        for expression in self._filters:
            condition = all_of(
                [condition, filters(self._blueprint, self._kernel, self._target, [expression])]
            )
            if not self._solutions(condition).count:
                return [f"{expression.location} leaves it out: {expression.text}"]
        return []

    def _blame_pruning(self) -> str:
        if self._config.traces:
            return f"{self._config.traces_location} keeps only traced calls. Trace this one."
        if self._operator.smallest:
            advice = "Add this call to must_serve" if self._operator.must_serve else "Widen --only"
            return f"{self._operator.smallest} keeps only what its domain needs. {advice}."
        return f"so does {self._config.path}. Build the library again."

    def _blame_subset(self, serves: Term) -> list[str]:
        """Names the config's lines that keep a serving instance out, for the instance with the fewest."""
        options = []
        for subset in self._operator.subsets:
            asked = clauses(self._blueprint, self._kernel, self._target, subset)
            tests = [(clause, RowTest(self._kernel, clause.term)) for clause in asked]
            for instance in self._candidates(serves, all_of(c.term for c in asked if c.key == "choices")):
                failed = [clause for clause, passes in tests if not passes(instance.values)]
                options.append((self._cost(instance, failed), subset, instance, failed))
        _, subset, instance, failed = min(options, key=lambda option: option[0])
        lines = [f"{clause.location} leaves it out. {self._advice(clause, instance)}" for clause in failed]
        bound = "up to " if self._operator.smallest or self._config.traces else ""
        lines[-1] += f" ({bound}+{self._gain(subset, instance, failed):,} instances)"
        return [f"{line}." for line in lines]

    def _candidates(self, serves: Term, choices: Term) -> list[Instance]:
        """Instances that would serve the call: with the subset's choices, or the defaults, or any."""
        for narrowing in (choices, any_of(self._scope.defaults), TRUE):
            if (solutions := self._solutions(serves, narrowing)).count:
                break
        return self._maker.make(solutions.rows()[:MAX_ROWS])

    def _cost(self, instance: Instance, failed: Sequence[Clause]) -> tuple[int, int | None, bool, int]:
        steps = steps_from(self._kernel, instance.values, self._call.traits)
        return len(failed), steps, not instance.default, -len(instance.guard)

    def _advice(self, clause: Clause, instance: Instance) -> str:
        if clause.key == "kernels":
            return f"Add {self._kernel.name} there"
        if clause.key == "request" and clause.axis:
            value = spell(instance[clause.axis])
            return f"{clause.axis}={value} is built on request: add `request: [{clause.axis}]` there"
        if clause.axis:
            return f"Allow {clause.axis}: {spell(instance[clause.axis])} there"
        if clause.key == "where":
            return f"Drop that `where` to let in {instance.name}"
        chosen = ", ".join(
            f"{a.name}: {spell(v)}" for a in self._kernel.choices if (v := instance[a.name]) is not None
        )
        return f"Add a subset with choices: {{{chosen}}} there"

    def _gain(self, subset: Subset, instance: Instance, failed: Sequence[Clause]) -> int:
        """How many more instances the subsets hold, on this target, once the advice is taken."""
        widened = subset
        for clause in failed:
            widened = _widen(widened, clause, instance)
        operator = replace(self._operator, subsets=(*self._operator.subsets, widened))
        config = replace(
            self._config, operators=self._config.operators | {self._blueprint.operator: operator}
        )
        return max(
            1,
            sum(
                solve(config, kernel, self._target, self._filters).count
                - solve(self._config, kernel, self._target, self._filters).count
                for kernel in self._blueprint.kernels.values()
            ),
        )


def _with(allowed: Allowed, value: object) -> Allowed:
    assert isinstance(value, int | str)
    return replace(allowed, values=(*allowed.values, value))


def _widen(subset: Subset, clause: Clause, instance: Instance) -> Subset:
    if clause.key == "kernels" and subset.kernels:
        return replace(subset, kernels=_with(subset.kernels, instance.kernel.name))
    if clause.key == "request" and clause.axis:
        return replace(subset, requested=(*subset.requested, clause.axis))
    if clause.key == "where":
        return replace(subset, where=tuple(e for e in subset.where if e.location != clause.location))
    if clause.key == "traits" and clause.axis:
        return replace(
            subset,
            traits=subset.traits | {clause.axis: _with(subset.traits[clause.axis], instance[clause.axis])},
        )
    if clause.axis and isinstance(subset.choices, dict):
        return replace(
            subset,
            choices=subset.choices | {clause.axis: _with(subset.choices[clause.axis], instance[clause.axis])},
        )
    chosen = ((axis.name, instance[axis.name]) for axis in instance.kernel.choices)
    return replace(
        subset, choices={name: Allowed((v,), clause.location) for name, v in chosen if v is not None}
    )
