"""Applies tuning tables to a library. What is stale in one becomes a warning, never a failure."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from operator import attrgetter
from typing import TypeVar

from kernelmill.blueprint.model import Blueprint, Expression, Kernel, Target
from kernelmill.blueprint.terms import all_of, any_of
from kernelmill.blueprint.yaml_file import Document
from kernelmill.errors import Location, spell, unknown
from kernelmill.space.config.model import Subset
from kernelmill.space.config.subsets import filters
from kernelmill.space.enumeration.guards import always_holds
from kernelmill.space.enumeration.instances import instance_maker
from kernelmill.space.enumeration.pool import merged
from kernelmill.space.enumeration.solver import RowTest
from kernelmill.space.model import (
    Atom,
    Correction,
    Guard,
    Instance,
    KernelSpace,
    OperatorSpace,
    Row,
    Winner,
    demands_of,
)
from kernelmill.space.serving.candidates import Tiers
from kernelmill.space.serving.costs import formula_of
from kernelmill.space.serving.dispatch import build_table
from kernelmill.space.serving.service import Service, classes_for
from kernelmill.space.serving.smallest import smallest_set
from kernelmill.space.tuning.sources import source_hash
from kernelmill.space.tuning.table import REACH, Fit, TunedCalls, TunedKernel, TuningTable

Entry = TypeVar("Entry", Winner, Correction)


class Tuning:
    """What the tables say of one operator on one target."""

    def __init__(
        self, blueprint: Blueprint, target: Target, tables: Iterable[tuple[TuningTable, Document]]
    ) -> None:
        self._blueprint, self._target = blueprint, target
        self.warnings: list[str] = []
        self._winners: dict[str, list[Winner]] = {}
        self._corrections: dict[str, list[Correction]] = {}
        self._kept: dict[str, list[Instance]] = {}
        self._find = cache(lambda kernel, name: instance_maker(blueprint, kernel, target).named(name))
        self._gone: set[str] = set()
        for table, document in tables:
            if table.target.lower() not in blueprint.targets:
                error = unknown("target", table.target, blueprint.targets, document.at("target"))
                self.warnings.append(f"{error} (the table is ignored)")
            for name, tuned in table.kernels.items():
                if (table.target.lower(), tuned.operator.lower()) == (
                    target.plain_name,
                    blueprint.operator.lower(),
                ):
                    self._read_kernel(name, tuned, document / "kernels" / name)

    def _read_kernel(self, name: str, tuned: TunedKernel, document: Document) -> None:
        if not (kernel := self._blueprint.kernels.get(name)):
            self.warnings.append(f"{document.at()}: kernel {name} is gone; its winners are ignored")
            return
        if tuned.source != source_hash(self._blueprint, kernel, self._target):
            cause = f"{name} was measured on other source; its winners are still used, but tune it again"
            self.warnings.append(f"{document.at('source')}: {cause}")
        fitted = name in self._corrections or any(calls.fit for calls in tuned.calls)
        self._correct(
            kernel,
            [
                self._read_calls(kernel, calls, fitted, document / "calls" / i)
                for i, calls in enumerate(tuned.calls)
            ],
        )
        if tuned.keep is not None:
            found = (self._named(kernel, kept, document.at("keep", i)) for i, kept in enumerate(tuned.keep))
            self._kept.setdefault(name, []).extend(filter(None, found))

    def _correct(self, kernel: Kernel, entries: list[tuple[list[Correction], list[Correction]]]) -> None:
        """A later table comes first. In a table, winners come before fits, and more traits before fewer."""
        winners = [winner for own, _ in reversed(entries) for winner in own]
        fits = [fit for _, own in entries for fit in own]
        ordered = [each for part in (winners, fits) for each in sorted(part, key=lambda c: -len(c.traits))]
        if ordered:
            self._corrections[kernel.name] = ordered + self._corrections.get(kernel.name, [])

    def _named(self, kernel: Kernel, name: str, location: Location) -> Instance | None:
        instance: Instance | None = self._find(kernel, name)
        if instance is None and name not in self._gone:
            self._gone.add(name)
            self.warnings.append(
                f"{location}: instance {name} is gone from {self._target.name}; it is ignored"
            )
        return instance

    def _read_calls(
        self, kernel: Kernel, calls: TunedCalls, beside_fit: bool, document: Document
    ) -> tuple[list[Correction], list[Correction]]:
        """Notes the winners for the nearest shape. Returns the others, and the fit if there is one."""
        keyed = {axis.name: axis.values for axis in self._blueprint.keyed}
        size_facts = self._blueprint.tuned_sizes
        for trait, value in calls.traits.items():
            if value not in keyed.get(trait, ()):
                self.warnings.append(
                    f"{document.at('traits')}: no call has {trait}={spell(value)} now; ignored"
                )
                return [], []
        traits = {axis.name: calls.traits[axis.name] for axis in kernel.keyed if axis.name in calls.traits}
        winners: list[Winner] = []
        for index, measured in enumerate(calls.winners):
            location = document.at("winners", index)
            if measured.sizes.keys() != set(size_facts):
                self.warnings.append(f"{location}: the sizes are {', '.join(size_facts)} now; ignored")
                break
            if instance := self._named(kernel, measured.instance, location):
                choices = instance.values[len(kernel.traits) :]
                winners += [Winner(traits, sizes, choices) for sizes in measured.shapes(size_facts)]
        if calls.fit:
            guard = self._range(calls.fit)
            kind = tuple(atom for atom in guard if self._blueprint.facts[atom.fact].values)
            exact = [Correction(traits, self._exactly(w.sizes) + kind, ((w.choices, {}),)) for w in winners]
            rivals = tuple(self._rivals(kernel, calls.fit, document / "fit" / "factors"))
            return exact, [Correction(traits, guard, rivals)] if rivals else []
        winners.sort(key=attrgetter("sizes"))  # the first of two equally near shapes is taken
        if winners:
            varied = len({winner.choices for winner in winners}) > 1
            self._winners.setdefault(kernel.name, []).extend(winners if varied else winners[:1])
        # Where a fit holds, the shapes that were measured still get their winners.
        return [
            Correction(traits, self._exactly(w.sizes), ((w.choices, {}),)) for w in winners if beside_fit
        ], []

    def _exactly(self, sizes: tuple[int, ...]) -> Guard:
        return tuple(
            Atom(name, "==", size) for name, size in zip(self._blueprint.tuned_sizes, sizes, strict=True)
        )

    def _range(self, fit: Fit) -> Guard:
        """A fact with a list of values tells kinds of call apart, so a fit holds only for those measured."""
        atoms = []
        for name, (least, most) in fit.facts.items():
            if fact := self._blueprint.facts.get(name):
                reach = 1 if fact.values else REACH
                atoms += [
                    Atom(name, ">=", min(least, least // reach)),
                    Atom(name, "<=", max(most, most * reach)),
                ]
        return tuple(atom for atom in atoms if not always_holds(atom, self._blueprint.facts[atom.fact]))

    def _rivals(
        self, kernel: Kernel, fit: Fit, document: Document
    ) -> Iterator[tuple[Row, Mapping[str, float]]]:
        for name, factors in fit.factors.items():
            if instance := self._named(kernel, name, document.at(name)):
                formula = formula_of(self._blueprint, instance)
                if formula and formula.parts.keys() == factors.keys():
                    yield instance.values[len(kernel.traits) :], dict(factors)
                else:
                    cause = f"the cost of {name} has other parts now; its factors are ignored"
                    self.warnings.append(f"{document.at(name)}: {cause}")

    def with_winners(
        self, space: OperatorSpace, subsets: Sequence[Subset], only: Sequence[Expression]
    ) -> OperatorSpace:
        """Adds each winner's choices to the instances that its calls use, padded and unpadded alike."""
        kernels = {
            name: self._kernel_with_winners(space.kernels[name], subsets, only)
            for name in {*self._winners, *self._corrections, *self._kept}
        }
        return replace(space, kernels=space.kernels | kernels)

    def _kernel_with_winners(
        self, space: KernelSpace, subsets: Sequence[Subset], only: Sequence[Expression]
    ) -> KernelSpace:
        kernel, traits = space.kernel, len(space.kernel.traits)
        maker, tiers = instance_maker(self._blueprint, kernel, self._target), Tiers(kernel, space.instances)
        winners = _with_unbuilt_sizes(self._winners.get(kernel.name, []), space)
        corrections = _with_unbuilt_sizes(self._corrections.get(kernel.name, []), space)
        entries = {(tuple(w.traits.items()), w.choices) for w in winners}
        entries |= {(tuple(c.traits.items()), choices) for c in corrections for choices, _ in c.rivals}
        rows: set[Row] = set()
        for demand, choices in {(d, c) for given, c in entries for d in demands_of(dict(given), kernel)}:
            rows.update(
                space.instances[index].values[:traits] + choices for index in next(iter(tiers(demand)), [])
            )
        for kept in self._kept.get(kernel.name, []):
            if tuple(kept[axis.name] for axis in kernel.keyed) in tiers.exact:
                rows.add(kept.values)
        # A winner overrides a config's `choices`, but not its `where`.
        wheres = [(*only, *subset.where) for subset in subsets] or [tuple(only)]
        wanted = any_of(filters(self._blueprint, kernel, self._target, where) for where in wheres)
        allowed = RowTest(kernel, all_of([maker.valid, wanted]))
        instances = merged(space.instances, maker.make(filter(allowed, rows)))
        return KernelSpace(kernel, instances, tuple(winners), tuple(corrections))

    def within_budget(self, space: OperatorSpace, keep: Sequence[str]) -> OperatorSpace:
        """Where a table lists the instances to keep: those, and the fewest more that lose no call."""
        if not self._kept:
            return space
        table = build_table(space)
        service = Service(table, classes_for([table]))
        kept = {instance.name for instances in self._kept.values() for instance in instances}
        return smallest_set(service, service.existing, keep, kept, self._kept)


def _with_unbuilt_sizes(winners: list[Entry], space: KernelSpace) -> list[Entry]:
    """The calls of a `fits` value that was not requested take the winners of the value that serves them."""
    for axis in space.kernel.keyed:
        for value in axis.on_request if axis.fits and winners else ():
            if not any(instance[axis.name] == value for instance in space.instances):
                larger = [
                    w
                    for w in winners
                    if w.traits.get(axis.name, axis.standard_for(value)) == axis.standard_for(value)
                ]
                winners = [w._replace(traits={**w.traits, axis.name: value}) for w in larger] + winners
    return winners
