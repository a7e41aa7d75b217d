#!/usr/bin/env python3
"""Measures choosing an instance from C, and loading a library. Exits 1 if a figure misses its target.

The time is that of a whole `_select` call, argument checks included, over random calls. Tables and host code
are the real ones. Neither step reads a code object, so random bytes of a typical size stand in for those.
"""

import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import click
import random_calls
from figures import Table
from random_calls import Arguments

from kernelmill.build.selection import select_space
from kernelmill.build.toolchain import find_compiler
from kernelmill.library.arguments import ArgumentStruct
from kernelmill.paths import RUNTIME
from kernelmill.render.host import HOST_FLAGS, link_flags, write_host_sources
from kernelmill.render.packs import CodeObject
from kernelmill.render.tables import write_tables
from kernelmill.space.model import Space, Winner

SCRIPTS = Path(__file__).parent
TARGET = "gfx942"
FRAME_BYTES = 8000
CALLS = 20_000  # more than a branch predictor can learn
PROCESSES = 5


class Bench:
    def __init__(self, work: Path) -> None:
        self.work, self.table, self._compiled = work, Table(), set[Path]()
        self._compile(
            "-xc", "-O2", f"-I{RUNTIME}", SCRIPTS / "native/load_and_select.c", "-ldl", "-o", "measure"
        )

    def link(self, space: Space) -> None:
        host = write_host_sources(space, self.work)
        for source in set(host.sources) - self._compiled:
            self._compile(*HOST_FLAGS, *(f"-I{path}" for path in host.include_dirs), "-c", source)
            self._compiled.add(source)
        code = {
            (TARGET, name): CodeObject(random.randbytes(FRAME_BYTES), 0, 0, 0, 0)
            for name in space.instances()
        }
        inputs = [write_tables(space, code, self.work).assembly, *(f"{path.stem}.o" for path in host.sources)]
        self._compile("-shared", *inputs, *link_flags(space.config), "-o", "library.so")

    def measure(self, space: Space, operator: str, draw: Callable[[random.Random], Arguments]) -> list[float]:
        """Milliseconds to load, kilobytes resident, nanoseconds to select: medians over fresh processes."""
        rng, struct = random.Random(1), ArgumentStruct(space.blueprints[operator])
        (self.work / "calls").write_bytes(b"".join(struct.pack(draw(rng)) for _ in range(CALLS)))
        argv = ["./measure", "./library.so", f"km_{operator}_select", "calls"]
        runs = [map(float, subprocess.check_output(argv, cwd=self.work).split()) for _ in range(PROCESSES)]
        return [statistics.median(figures) for figures in zip(*runs, strict=True)]

    def select_row(
        self, space: Space, operator: str, draw: Callable[[random.Random], Arguments], note: str = ""
    ) -> None:
        instances = len(space.operators[operator, TARGET].instances)
        nanoseconds = self.measure(space, operator, draw)[2]
        self.table.row(f"select: {operator}, {instances} instances{note}", nanoseconds, "ns", at_most=50)

    def _compile(self, *arguments: str | Path) -> None:
        subprocess.run([*find_compiler(None).argv, *arguments], cwd=self.work, check=True)


def with_winners(space: Space, operator: str, shapes: int) -> Space:
    """As if a tuning table had measured random shapes, each with a random winner."""
    rng, before = random.Random(2), space.operators[operator, TARGET]
    facts = sum(fact.size for fact in before.blueprint.facts.values())
    kernels = {}
    for name, kernel in before.kernels.items():
        choices = [one.values[len(kernel.kernel.traits) :] for one in kernel.instances]
        sizes = (tuple(random_calls.size(rng, 14) for _ in range(facts)) for _ in range(shapes))
        kernels[name] = replace(kernel, winners=tuple(Winner({}, one, rng.choice(choices)) for one in sizes))
    return replace(space, operators={**space.operators, (operator, TARGET): replace(before, kernels=kernels)})


def trivial(bench: Bench) -> None:
    for count in (100, 10_000):
        space = select_space(
            SCRIPTS / "trivial/library.yaml", [TARGET], f"1000*a + 100*b + 10*c + d < {count}"
        )
        bench.link(space)
        bench.select_row(space, "trivial", partial(random_calls.trivial, instances=count))


def built_in(bench: Bench) -> None:
    for config in ("compact", "full"):
        space = select_space(config, [TARGET])
        bench.link(space)
        for operator, draw in random_calls.BUILT_IN.items():
            bench.select_row(space, operator, draw, f" ({config})")

    milliseconds, kilobytes, _ = bench.measure(space, "fmha_fwd", random_calls.forward)
    megabytes = (bench.work / "library.so").stat().st_size / 1e6
    bench.table.row(
        f"load: {len(space.instances())} instances, {megabytes:.0f} MB", milliseconds, "ms", at_most=5
    )
    bench.table.row("  made resident", kilobytes / 1000, "MB", at_most=5)

    for shapes in (30, 300):
        bench.link(with_winners(space, "add_rmsnorm2d_rdquant", shapes))
        bench.select_row(space, "add_rmsnorm2d_rdquant", random_calls.norm, f", {shapes} tuned shapes")


@click.command(help=__doc__)
def main() -> None:
    with tempfile.TemporaryDirectory() as work:
        bench = Bench(Path(work))
        trivial(bench)
        built_in(bench)
    sys.exit(bench.table.missed)


if __name__ == "__main__":
    main()
