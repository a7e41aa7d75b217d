"""Which instances a call gets. runtime/dispatch.cpp does the same in a built library."""

import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from kernelmill.blueprint.model import Value
from kernelmill.space.model import Call, Guard, Instance, OperatorSpace
from kernelmill.space.serving.candidates import Candidate, Candidates, KernelTable, steps_from
from kernelmill.space.serving.costs import cost_parts, total
from kernelmill.space.serving.keys import demanded, key_of, routes_by_key

# A winner often just fills its tiles or the GPU's last wave, so it suits smaller calls better than larger.
OVERSHOOT = 3


def log_size(size: int) -> int:
    """log2 in sixteenths, rounded up, plus a constant: the top bits of a float32, as in the runtime."""
    bits: int = struct.unpack("I", struct.pack("f", max(size, 1)))[0]
    return (bits - 1) >> 19


def gap(measured: int, called: int) -> int:
    """Between two values of `log_size`."""
    return measured - called if called <= measured else called - measured + OVERSHOOT


def distance(measured: Sequence[int], called: Sequence[int]) -> int:
    return sum(gap(log_size(a), log_size(b)) for a, b in zip(measured, called, strict=True))


def serving(space: OperatorSpace, kernel: str, call: Call) -> list[Instance]:
    """Every instance of a kernel that computes the call correctly."""
    traits = demanded(space.blueprint, call)
    return [
        instance
        for instance in (space.kernels[kernel].instances if traits is not None else ())
        if steps_from(instance.kernel, instance.values, traits or {}) is not None
        and all(atom.holds(call.facts[atom.fact]) for atom in instance.guard)
    ]


def _holds(guard: Guard, call: Call) -> bool:
    return all(atom.holds(call.facts[atom.fact]) for atom in guard)


def competing(table: KernelTable, candidates: Candidates, call: Call) -> list[Candidate]:
    """Those whose costs dispatch compares."""
    found, place, end = [], 0, len(candidates)
    while place < end:
        candidate, place = candidates[place], place + 1
        if _holds(table.guard_of(candidate.mask), call):
            found.append(candidate)
            place, end = candidate.next, min(end, candidate.end)
    return found


@dataclass(frozen=True)
class OperatorTable:
    space: OperatorSpace
    routes: list[tuple[int, ...]]  # for each key, indices into the blueprint's; none if no such call exists
    kernels: dict[str, KernelTable]

    def select(self, call: Call) -> list[Instance] | None:
        """The instances that the library launches for a call."""
        picks = [
            table.instances[min(rivals, key=self._cost_of(table, call)).instance]
            for table, rivals in self.contests(call)
        ]
        return picks or None

    def possible_picks(self, call: Call) -> Iterator[Instance]:
        """What `select` may return once the instances are compiled, whatever their occupancy."""
        for table, rivals in self.contests(call):
            occupancies = range(1, self.space.target.waves_per_cu + 1 if rivals[1:] else 2)
            costs = [[self.cost(table, rival, call, each) for each in occupancies] for rival in rivals]
            for place, own in enumerate(costs):
                # Of equal costs the earlier wins.
                if all(max(other) > min(own) for other in costs[:place]) and min(map(max, costs)) >= min(own):
                    yield table.instances[rivals[place].instance]

    def contests(self, call: Call) -> list[tuple[KernelTable, list[Candidate]]]:
        """For each kernel of the first route that serves the call, the candidates that compete."""
        blueprint = self.space.blueprint
        if (traits := demanded(blueprint, call)) is None:
            return []
        for route in self.routes[key_of(blueprint.keyed, traits)]:
            tables = [self.kernels[kernel] for kernel in blueprint.routes[route].kernels]
            found = [(table, self._rivals(table, traits, call)) for table in tables]
            if all(rivals for _, rivals in found):
                return found
        return []

    def _rivals(self, table: KernelTable, traits: Mapping[str, Value], call: Call) -> list[Candidate]:
        key = key_of(table.kernel.keyed, traits)
        lists = [candidates for guard, candidates in table.corrections.get(key, ()) if _holds(guard, call)]
        if points := table.points.get(key):
            sizes = [call.facts[name] for name in self.space.blueprint.tuned_sizes]
            lists.append(min(points, key=lambda point: distance(point.sizes, sizes)).candidates)
        found = (competing(table, candidates, call) for candidates in (*lists, table.untuned(key)))
        return next(filter(None, found), [])

    def cost(self, table: KernelTable, candidate: Candidate, call: Call, occupancy: int = 0) -> float:
        parts = cost_parts(self.space, table.instances[candidate.instance], call, occupancy)
        return total(parts, dict(candidate.factors))

    def _cost_of(self, table: KernelTable, call: Call) -> Callable[[Candidate], float]:
        return lambda candidate: self.cost(table, candidate, call)


def build_table(space: OperatorSpace) -> OperatorTable:
    kernels = {name: KernelTable(kernel) for name, kernel in space.kernels.items()}
    return OperatorTable(space, routes_by_key(space.blueprint, space.target), kernels)
