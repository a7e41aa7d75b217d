"""Finds a kernel's hot loop, and the instructions of one usual trip through it."""

from dataclasses import dataclass
from graphlib import TopologicalSorter

from kernelmill.audit.listing import Block, Instruction, registers

Flags = frozenset[tuple[str, bool]]
"""Scalar registers known to hold all ones, or zero. The compiler writes `else` as a second branch on one."""


@dataclass(frozen=True)
class Route:
    """A way through some blocks."""

    blocks: tuple[Block, ...] = ()
    flops: int = 0
    """For each lane."""
    moves: int = 0
    length: int = 0

    def then(self, block: Block) -> "Route":
        return Route(
            (*self.blocks, block),
            self.flops + sum(each.flops(1) for each in block.instructions),
            self.moves + sum(each.moves_tiles for each in block.instructions),
            self.length + len(block.instructions),
        )

    @property
    def rank(self) -> tuple[int, int, int]:
        """A usual trip multiplies and prefetches, and skips whatever else it can, such as a mask."""
        return self.flops, self.moves, -self.length

    @property
    def instructions(self) -> list[Instruction]:
        return [each for block in self.blocks for each in block.instructions]


@dataclass(frozen=True)
class HotLoop:
    approach: list[Instruction]
    """From the kernel's start to the loop."""
    trip: list[Instruction]


def _flags_after(block: Block, flags: Flags) -> Flags:
    known = dict(flags)
    for instruction in block.instructions:
        name, (result, *sources) = instruction.name, instruction.operands or ("",)
        value = None
        if name.startswith("s_mov_b"):
            value = {"-1": True, "0": False}.get(sources[0], known.get(sources[0]))
        elif name.startswith(("s_and_b", "s_andn2_b", "s_and_not1_b")) and sources[0].startswith("exec"):
            value = known[sources[1]] == name.startswith("s_and_b") if sources[1] in known else None
        if not name.startswith(("s_cmp", "s_cbranch")):
            written = set(registers(result))
            known = {flag: held for flag, held in known.items() if written.isdisjoint(registers(flag))}
        if value is not None and (name.endswith("b64") or result == "vcc_lo"):
            known[result] = value
    return frozenset(known.items())


class FlowGraph:
    def __init__(self, entry: Block) -> None:
        self.entry = entry
        self.back_edges: set[tuple[Block, Block]] = set()
        self.predecessors: dict[Block, list[Block]] = {entry: []}
        """Without the back edges."""
        open_blocks = {entry: iter(entry.successors)}
        while open_blocks:
            block, successors = next(reversed(open_blocks.items()))
            if (successor := next(successors, None)) is None:
                del open_blocks[block]
            elif successor in open_blocks:
                self.back_edges.add((block, successor))
            else:
                if successor not in self.predecessors:
                    open_blocks[successor] = iter(successor.successors)
                self.predecessors.setdefault(successor, []).append(block)
        self.order = list(TopologicalSorter(self.predecessors).static_order())

    def _exits(self, block: Block, flags: Flags) -> list[Block]:
        """Where it can go, given that some lanes are active."""
        condition = block.instructions[-1].name.removeprefix("s_cbranch_") if block.instructions else ""
        known = dict(flags)
        vcc = known.get("vcc", known.get("vcc_lo"))
        taken = {"execz": False, "execnz": True, "vccnz": vcc, "vccz": None if vcc is None else not vcc}
        ends_a_loop = any((block, successor) in self.back_edges for successor in block.successors)
        if taken.get(condition) is None or ends_a_loop:
            return block.successors
        return [each for each in [block.target if taken[condition] else block.next] if each]

    def best_route(self, start: Block, end: Block) -> Route | None:
        """It stops before `end`, and goes through any loop on its way once."""
        routes: dict[Block, dict[Flags, Route]] = {start: {frozenset(): Route()}}
        arrivals = []
        for block in self.order:
            for flags, route in routes.pop(block, {}).items():
                flags, route = _flags_after(block, flags), route.then(block)
                for successor in self._exits(block, flags):
                    if successor is end:
                        arrivals.append(route)
                    elif (block, successor) not in self.back_edges:
                        rivals = routes.setdefault(successor, {})
                        rivals[flags] = max(rivals.get(flags, route), route, key=lambda each: each.rank)
        return max(arrivals, key=lambda each: each.rank, default=None)


def find_hot_loop(entry: Block) -> HotLoop | None:
    """Of the innermost loops that multiply: the one with the most matrix work, then with loads, then the
    shortest. None if no loop has a matrix instruction.
    """
    graph = FlowGraph(entry)
    heads = {head for _, head in graph.back_edges}
    routes = {head: graph.best_route(head, head) for head in graph.order if head in heads}
    trips = {head: trip for head, trip in routes.items() if trip and trip.flops}
    innermost = [trip for trip in trips.values() if trips.keys().isdisjoint(trip.blocks[1:])]
    if not innermost:
        return None
    trip = max(
        innermost,
        key=lambda each: (each.flops, any(i.is_global_load for i in each.instructions), -each.length),
    )
    approach = graph.best_route(entry, trip.blocks[0])
    return HotLoop(approach.instructions if approach else [], trip.instructions)
