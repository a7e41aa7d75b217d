"""Applies tuning tables to a library. What is stale in one becomes a warning, never a failure."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from operator import attrgetter

from kernelmill.blueprint.model import Blueprint, Expression, Kernel, Target
from kernelmill.blueprint.terms import all_of, any_of
from kernelmill.blueprint.yaml_file import Document
from kernelmill.errors import Location, spell, unknown
from kernelmill.space.config.model import Subset
from kernelmill.space.config.subsets import filters
from kernelmill.space.enumeration.instances import instance_maker
from kernelmill.space.enumeration.pool import merged
from kernelmill.space.enumeration.solver import RowTest
from kernelmill.space.model import Instance, KernelSpace, OperatorSpace, Row, Winner
from kernelmill.space.serving.dispatch import Tiers, build_table
from kernelmill.space.serving.service import Service, classes_for
from kernelmill.space.serving.smallest import smallest_set
from kernelmill.space.tuning.sources import source_hash
from kernelmill.space.tuning.table import TunedCalls, TunedKernel, TuningTable


class Tuning:
    """What the tables say of one operator on one target."""

    def __init__(
        self, blueprint: Blueprint, target: Target, tables: Iterable[tuple[TuningTable, Document]]
    ) -> None:
        self._blueprint, self._target = blueprint, target
        self.warnings: list[str] = []
        self._winners: dict[str, list[Winner]] = {}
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
        for index, calls in enumerate(tuned.calls):
            self._read_calls(kernel, calls, document / "calls" / index)
        if tuned.keep is not None:
            found = (self._named(kernel, kept, document.at("keep", i)) for i, kept in enumerate(tuned.keep))
            self._kept.setdefault(name, []).extend(filter(None, found))

    def _named(self, kernel: Kernel, name: str, location: Location) -> Instance | None:
        instance: Instance | None = self._find(kernel, name)
        if instance is None and name not in self._gone:
            self._gone.add(name)
            self.warnings.append(
                f"{location}: instance {name} is gone from {self._target.name}; it is ignored"
            )
        return instance

    def _read_calls(self, kernel: Kernel, calls: TunedCalls, document: Document) -> None:
        keyed = {axis.name: axis.values for axis in self._blueprint.keyed}
        size_facts = self._blueprint.tuned_sizes
        for trait, value in calls.traits.items():
            if value not in keyed.get(trait, ()):
                self.warnings.append(
                    f"{document.at('traits')}: no call has {trait}={spell(value)} now; ignored"
                )
                return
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
        winners.sort(key=attrgetter("sizes"))  # the first of two equally near shapes is taken
        if winners:
            varied = len({winner.choices for winner in winners}) > 1
            self._winners.setdefault(kernel.name, []).extend(winners if varied else winners[:1])

    def with_winners(
        self, space: OperatorSpace, subsets: Sequence[Subset], only: Sequence[Expression]
    ) -> OperatorSpace:
        """Adds each winner's choices to the instances that its calls use, padded and unpadded alike."""
        kernels = {
            name: self._kernel_with_winners(space.kernels[name], subsets, only)
            for name in self._winners | self._kept
        }
        return replace(space, kernels=space.kernels | kernels)

    def _kernel_with_winners(
        self, space: KernelSpace, subsets: Sequence[Subset], only: Sequence[Expression]
    ) -> KernelSpace:
        kernel, traits = space.kernel, len(space.kernel.traits)
        maker, tiers = instance_maker(self._blueprint, kernel, self._target), Tiers(kernel, space.instances)
        winners = _with_unbuilt_sizes(self._winners.get(kernel.name, []), space)
        rows: set[Row] = set()
        for demand, choices in {(d, winner.choices) for winner in winners for d in winner.demands(kernel)}:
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
        return KernelSpace(kernel, instances, tuple(winners))

    def within_budget(self, space: OperatorSpace, keep: Sequence[str]) -> OperatorSpace:
        """Where a table lists the instances to keep: those, and the fewest more that lose no call."""
        if not self._kept:
            return space
        table = build_table(space)
        service = Service(table, classes_for([table]))
        kept = {instance.name for instances in self._kept.values() for instance in instances}
        return smallest_set(service, service.existing, keep, kept, self._kept)


def _with_unbuilt_sizes(winners: list[Winner], space: KernelSpace) -> list[Winner]:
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
