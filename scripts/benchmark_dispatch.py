#!/usr/bin/env python3
"""Measures choosing an instance from C, and loading a library. Exits 1 if a figure misses its target.

A time is that of a whole `_select` call, argument checks included: the thread's CPU time for a round of
random calls, divided by their number, in the fastest round of several fresh processes.
Tables and host code are the real ones. Neither step reads a code object, so random bytes of a typical size
stand in for those.

\b
trivial    scripts/trivial, whose host code checks nothing, at 100 and 10,000 instances
shipped    the shipped operators in `compact` and `full`, with random version 1 tables; and loading `full`
tuned      the shipped operators in `full` for sm_90a, with the shipped tuning table
"""

import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from pathlib import Path

import click
import random_calls
from figures import Table

from kernelmill.build.compilers.toolchain import find_compiler
from kernelmill.build.selection import select_space
from kernelmill.library.arguments import ArgumentStruct
from kernelmill.paths import RUNTIME
from kernelmill.render.host import HOST_FLAGS, write_host_sources
from kernelmill.render.packs import CodeObject
from kernelmill.render.tables import write_tables
from kernelmill.space.model import KernelSpace, Space, Winner

SCRIPTS = Path(__file__).parent
TARGET, TUNED_TARGET = "gfx942", "sm_90a"
FRAME_BYTES = 8000
CALLS = 20_000  # more than a branch predictor can learn
PROCESSES, ROUNDS = 5, 101

Draw = Callable[[random.Random], random_calls.Arguments]


class Bench:
    def __init__(self, work: Path) -> None:
        self.work, self.table = work, Table()
        self._compiled: set[str] = set()
        source = SCRIPTS / "native/load_and_select.c"
        self._run_compiler(
            "-xc", "-O2", f"-I{RUNTIME}", f"-DROUNDS={ROUNDS}", source, "-ldl", "-o", "measure"
        )

    def link(self, space: Space) -> None:
        host = write_host_sources(space, self.work)
        includes = {path: [f"-I{folder}" for folder in folders] for path, folders in host.items()}
        objects = [
            self._object(f"{path.parent.name}_{path.stem}.o", *HOST_FLAGS, *includes[path], path)
            for path in host
            if path.parent != self.work
        ]
        for name in space.blueprints:
            flags = [*HOST_FLAGS, *includes[self.work / f"{name}_entry.cpp"]]
            parts = (
                f"-DOPERATOR={name}",
                "-include",
                f"{name}_entry.cpp",
                SCRIPTS / "native/select_parts.cpp",
            )
            objects.append(self._object(f"{name}.o", *flags, *parts))
        code = {
            (target_of(space), name): CodeObject(random.randbytes(FRAME_BYTES), 0, 0, 0, 0)
            for name in space.instances()
        }
        tables = write_tables(space, code, self.work)
        self._run_compiler(
            "-shared", tables.assembly, *objects, "-Wl,--as-needed", "-ldl", "-o", "library.so"
        )

    def select_row(
        self, space: Space, operator: str, draw: Draw, note: str = "", at_most: float | None = 300
    ) -> float:
        rng, struct = random.Random(1), ArgumentStruct(space.blueprints[operator])
        (self.work / "calls").write_bytes(b"".join(struct.pack(draw(rng)) for _ in range(CALLS)))
        instances = len(space.operators[operator, target_of(space)].instances)
        nanoseconds = self.measure(f"km_{operator}_select")[2]
        self.table.row(f"select: {operator}, {instances} instances{note}", nanoseconds, "ns", at_most=at_most)
        return nanoseconds

    def measure(self, function: str, **variables: str) -> list[float]:
        """Milliseconds to load, kilobytes resident, nanoseconds a call: the least of fresh processes."""
        argv = ["./measure", "./library.so", function, "calls"]
        run = partial(subprocess.check_output, argv, cwd=self.work, env=os.environ | variables)
        runs = [map(float, run().split()) for _ in range(PROCESSES)]
        return [min(figures) for figures in zip(*runs, strict=True)]

    def _object(self, name: str, *arguments: str | Path) -> str:
        if name not in self._compiled:
            self._run_compiler("-c", *arguments, "-o", name)
            self._compiled.add(name)
        return name

    def _run_compiler(self, *arguments: str | Path) -> None:
        subprocess.run([*find_compiler(None).argv, *arguments], cwd=self.work, check=True)


def target_of(space: Space) -> str:
    (target,) = {target for _, target in space.operators}
    return target


def with_winners(space: Space, operator: str, shapes: int) -> Space:
    """As if a tuning table had measured random shapes, each won by a random instance that fits it."""
    rng, before = random.Random(2), space.operators[operator, TARGET]
    names = before.blueprint.tuned_sizes

    def winner(kernel: KernelSpace) -> Winner:
        sizes = {name: random_calls.size(rng, 14) for name in names}
        fitting = [
            one
            for one in kernel.instances
            if all(a.holds(sizes[a.fact]) for a in one.guard if a.fact in sizes)
        ]
        return Winner({}, tuple(sizes.values()), rng.choice(fitting).values[len(kernel.kernel.traits) :])

    kernels = {
        name: replace(kernel, winners=tuple(winner(kernel) for _ in range(shapes)))
        for name, kernel in before.kernels.items()
    }
    return replace(space, operators={**space.operators, (operator, TARGET): replace(before, kernels=kernels)})


def trivial(bench: Bench) -> None:
    times = []
    for count in (100, 10_000):
        only = f"1000 * a + 100 * b + 10 * c + d < {count}"
        bench.link(space := select_space(SCRIPTS / "trivial/library.yaml", [TARGET], only))
        times.append(bench.select_row(space, "trivial", partial(random_calls.trivial, instances=count)))
    bench.table.row("  the second against the first", times[1] / times[0], "x")


def shipped(bench: Bench) -> None:
    for config in ("compact", "full"):
        bench.link(space := select_space(config, [TARGET]))
        for operator, draw in random_calls.BUILT_IN.items():
            untraced = bench.select_row(space, operator, draw, f" ({config})")
            own = bench.measure(f"describe_only_{operator}")
            bench.table.row("  of which the operator's own checks of its arguments", own[2], "ns")
            traced = bench.measure(f"traced_{operator}", KERNELMILL_TRACE=os.devnull)[2]
            bench.table.row("  tracing adds, for a call that it has seen", traced - untraced, "ns")

    megabytes = (bench.work / "library.so").stat().st_size / 1e6
    bench.table.row(f"load: {len(space.instances())} instances, {megabytes:.0f} MB", own[0], "ms", at_most=5)
    bench.table.row("  made resident", own[1] / 1000, "MB", at_most=5)

    for shapes in (30, 300):  # these have no target: the nearest shape is found by a plain loop
        measured = reduce(partial(with_winners, shapes=shapes), random_calls.BUILT_IN, space)
        bench.link(measured)
        for operator, draw in random_calls.BUILT_IN.items():
            bench.select_row(measured, operator, draw, f", {shapes} tuned shapes", at_most=None)


def tuned(bench: Bench) -> None:
    bench.link(space := select_space("full", [TUNED_TARGET]))
    for operator, draw in random_calls.BUILT_IN.items():
        bench.select_row(space, operator, draw, f", {TUNED_TARGET}'s table")


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(["trivial", "shipped", "tuned"]))
def main(parts: tuple[str, ...]) -> None:
    click.echo(
        f"ns: mean thread CPU time over {CALLS:,} random calls, in the fastest of "
        f"{PROCESSES * ROUNDS} rounds. ms and MB: the least of {PROCESSES} processes."
    )
    with tempfile.TemporaryDirectory() as work:
        bench = Bench(Path(work))
        for part in (trivial, shipped, tuned):
            if part.__name__ in parts or not parts:
                part(bench)
    sys.exit(bench.table.missed)


if __name__ == "__main__":
    main()
