#!/usr/bin/env python3
"""Traces a small transformer's training step and decode loop, and builds a library from the trace.

python scripts/benchmark_trace.py --out build/trace

A ratio is the median over the rounds. The control, a copy of the first library, shows what noise alone gives.
Without a GPU, a tiny model runs on the emulator and nothing is timed.
"""

import os
import random
import shutil
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import click
import pandas as pd
import torch
from figures import Table
from traced.transformer import VOCABULARY, Transformer

import kernelmill.torch
from kernelmill.space.serving.dispatch import build_table
from kernelmill.space.snapshot import load_snapshot
from kernelmill.space.tuning.trace import read_trace

FIRST = Path(__file__).parent / "traced" / "first.yaml"
ROUNDS = 31
NOISE = 0.03

Workloads = dict[str, Callable[[], torch.Tensor]]


def command(*words: object) -> str:
    return subprocess.check_output([sys.executable, "-m", "kernelmill", *map(str, words)], text=True)


def workloads(on_gpu: bool) -> Workloads:
    width, layers, batch, length, steps = (1024, 4, 8, 2048, 32) if on_gpu else (256, 1, 1, 64, 2)
    torch.manual_seed(0)
    model = Transformer(width, layers).to("cuda" if on_gpu else "cpu", torch.bfloat16)
    tokens = torch.randint(VOCABULARY, (batch, length), device=model.tokens.weight.device)
    return {
        "training step": lambda: model.training_step(tokens),
        "decode loop": lambda: model.decode(tokens[:, : length // 2], steps),
    }


def results(library: Path, work: Workloads) -> list[torch.Tensor]:
    """A call that the library does not serve raises."""
    kernelmill.torch.use(library)
    return [run() for run in work.values()]


def picks(library: Path, target: str, trace: Path) -> list[list[tuple[str, str]]]:
    """The name and the code's hash of each instance that each call launches."""
    hashes = pd.read_csv(library / "manifest.csv", dtype=str).set_index("name").code_hash
    snapshot, calls = load_snapshot(library), read_trace(trace)
    tables = {
        name: build_table(snapshot.operator_space(name, target)) for name in {c.operator for c in calls}
    }
    return [
        [(each.name, hashes[each.name]) for each in tables[c.operator].select(c.call) or []] for c in calls
    ]


def seconds(library: Path, run: Callable[[], object]) -> float:
    """timeit holds off the garbage collector, which loading a library has just given work."""

    def finish() -> None:
        run()
        torch.cuda.synchronize()

    kernelmill.torch.use(library)
    return timeit.timeit(finish, setup=finish, number=1)


def rounds(out: Path, run: Callable[[], object]) -> pd.DataFrame:
    """Seconds, in a column for each library. A fixed order could fall in step with a GPU's clock swings."""
    rng, names = random.Random(0), ["first", "control", "traced"]
    orders = (rng.sample(names, len(names)) for _ in range(ROUNDS))
    return pd.DataFrame([{name: seconds(out / name, run) for name in order} for order in orders])


@click.command(help=__doc__)
@click.option("--out", type=click.Path(path_type=Path, resolve_path=True), default="build/trace")
@click.option("--target", default="sm_90a" if torch.cuda.is_available() else "emu-sm_90a", show_default=True)
def main(out: Path, target: str) -> None:
    on_gpu, trace, config = not target.startswith("emu-"), out / "app.trace", out / "traced.yaml"
    command("build", FIRST, "--target", target, "--out", out / "first")
    work, table = workloads(on_gpu), Table()

    # A library reads the variable when it is loaded, so a copy traces and the one that is timed does not.
    trace.unlink(missing_ok=True)
    os.environ["KERNELMILL_TRACE"] = str(trace)
    expected = results(shutil.copytree(out / "first", out / "tracing", dirs_exist_ok=True), work)
    del os.environ["KERNELMILL_TRACE"]

    config.write_text(f"version: 1\nextends: full\ntraces: {trace.name}\n")
    start = time.perf_counter()
    command("build", config, "--target", target, "--out", out / "traced", "--no-cache")
    table.row(f"build from the trace, no cache, {os.cpu_count()} cores", time.perf_counter() - start, "s", 60)
    kept, whole = (len(command("list", each, "--target", target).split()) for each in (config, "full"))
    table.row(f"{kept} instances of full's {whole:,}", 100 * kept / whole, "%", 2)

    before, after = (picks(out / name, target, trace) for name in ("first", "traced"))
    table.row(f"calls not served, of {len(after)}", after.count([]), "", 0)
    table.row(
        "calls that run other instances", sum(a != b for a, b in zip(before, after, strict=True)), "", 0
    )

    shutil.copytree(out / "first", out / "control", dirs_exist_ok=True)
    for name, run in work.items() if on_gpu else ():
        times = rounds(out, run)
        ratios, ms = times.div(times["first"], axis="index").median(), 1e3 * times["traced"].median()
        table.row(f"{name}, {ms:.1f} ms, over the first library's", ratios["traced"], "x", 1 + NOISE)
        table.row("  the control's", ratios["control"], "x")
    torch.testing.assert_close(results(out / "traced", work), expected)
    sys.exit(table.missed)


if __name__ == "__main__":
    main()
