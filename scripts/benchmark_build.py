#!/usr/bin/env python3
"""Measures `kernelmill build` as whole processes, and exits 1 if a figure misses its target.

\b
attention  a cold gfx942 build of a seeded random sample of `full`'s attention instances: the CPU time of an
           instance, the share spent outside the compiler, and how well a pilot build predicted it; then
           the same library from the cache into an empty folder
trivial    builds of scripts/trivial, whose instances do nothing: with nothing to do, and from the cache
"""

import csv
import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import click
import psutil
from figures import Table

from kernelmill.blueprint.targets import load_targets
from kernelmill.build.compilers.toolchain import find_compiler
from kernelmill.build.predict import predict
from kernelmill.build.selection import select_space

TARGET = "gfx942"
INSTANCE_SECONDS = {"fmha_fwd": 1.0, "fmha_bwd": 2.0}
TRIVIAL = Path(__file__).with_name("trivial") / "library.yaml"
REPEATS = 3


class Run(NamedTuple):
    wall_seconds: float
    own_cpu_seconds: float
    compiler_cpu_seconds: float
    summary: str


def build(config: Path, out: Path, *options: str) -> Run:
    argv = [sys.executable, "-m", "kernelmill", "build", str(config), "--out", str(out), *options]
    began = time.perf_counter()
    with subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr is not None
        line = ""
        for line in process.stderr:
            click.echo(f"    {line}", nl=False, err=True)
        # Until it is reaped, the system keeps its own CPU time apart from that of its children.
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        wall_seconds, cpu = time.perf_counter() - began, psutil.Process(process.pid).cpu_times()
    if process.returncode:
        raise click.ClickException("the build failed")
    return Run(wall_seconds, cpu.user + cpu.system, cpu.children_user + cpu.children_system, line)


def median_seconds(runs: list[Run], expected: str) -> float:
    if not all(expected in run.summary for run in runs):
        raise click.ClickException(f"expected '{expected}' of every build; did a source change meanwhile?")
    return statistics.median(run.wall_seconds for run in runs)


def from_cache(config: Path, out: Path, *options: str) -> float:
    def into_empty_folder() -> Run:
        shutil.rmtree(out, ignore_errors=True)
        return build(config, out, *options)

    return median_seconds([into_empty_folder() for _ in range(REPEATS)], ": 0 compiled")


def sample_config(path: Path, count: int, seed: int) -> Path:
    """Every attention instance of `full` has the same chance, so each kernel keeps its share."""
    everything = select_space("full", [TARGET]).instances().values()
    attention = [instance for instance in everything if instance.kernel.operator in INSTANCE_SECONDS]
    names = defaultdict(list)
    for instance in random.Random(seed).sample(attention, count):
        names[instance.kernel.operator].append(instance.name)
    operators = {operator: {"instances": sorted(chosen)} for operator, chosen in sorted(names.items())}
    path.write_text(json.dumps({"version": 1, "targets": [TARGET], "operators": operators}, indent=1))
    return path


def report_cold_build(table: Table, run: Run, rows: list[dict[str, str]]) -> None:
    total = run.own_cpu_seconds + run.compiler_cpu_seconds
    table.row(f"cold build of {len(rows)} instances", run.wall_seconds, "s")
    table.row("CPU outside the compiler", 100 * run.own_cpu_seconds / total, "%", at_most=5)
    # Each instance carries an equal part of all the rest: kernelmill itself, host code and the link.
    rest = (total - sum(float(row["compile_seconds"]) for row in rows)) / len(rows)
    for column, limits in (("operator", INSTANCE_SECONDS), ("kernel", {})):
        for name in sorted({row[column] for row in rows}):
            seconds = [float(row["compile_seconds"]) + rest for row in rows if row[column] == name]
            what = f"mean CPU, everything included, {column} {name} ({len(seconds)})"
            table.row(what, statistics.mean(seconds), "s", limits.get(name))


def attention(table: Table, work: Path, count: int, pilot: int, seed: int) -> None:
    click.echo(f"compiler: {find_compiler(load_targets()[TARGET]).version}")
    config, out = sample_config(work / "sample.yaml", count, seed), work / "attention"
    if any((work / "cache").glob(f"*/history/{TARGET}")):
        raise click.ClickException(f"{work} has built {TARGET} before, so it cannot give a cold build")
    # Without the cache, the pilot leaves nothing behind but its costs.
    build(sample_config(work / "pilot.yaml", pilot, seed + 1), work / "pilot", "--no-cache")
    forecast = predict(select_space(config)).total
    run = build(config, out)
    with (out / "manifest.csv").open() as file:
        rows = list(csv.DictReader(file))
    report_cold_build(table, run, rows)
    peaks = sorted((int(row["compile_peak_bytes"] or 0) for row in rows), reverse=True)
    size = (out / "lib/libkernelmill.so").stat().st_size
    table.row("library", size / 1e6, "MB")
    table.row("a compiler's highest peak memory", peaks[0] / 1e6, "MB")
    for what, predicted, measured in (
        ("time", forecast.wall_seconds, run.wall_seconds),
        ("CPU time", forecast.cpu_seconds, run.own_cpu_seconds + run.compiler_cpu_seconds),
        ("peak memory", forecast.peak_memory_bytes, sum(peaks[: len(os.sched_getaffinity(0))])),
        ("size", forecast.library_bytes, size),
    ):
        error = 100 * abs(predicted / measured - 1)
        table.row(f"error of the predicted {what}, learnt from {pilot} instances", error, "%", at_most=25)
    seconds = from_cache(config, work / "attention-cached")
    table.row(f"{count} attention instances from the cache into an empty folder", seconds, "s", at_most=15)


def trivial(table: Table, work: Path, count: int, cached_count: int) -> None:
    def first(instances: int) -> tuple[str, str]:
        return "--only", f"1000 * a + 100 * b + 10 * c + d < {instances}"

    build(TRIVIAL, work / "trivial", *first(count))
    runs = [build(TRIVIAL, work / "trivial", *first(count)) for _ in range(REPEATS)]
    table.row(
        f"{count} trivial instances, nothing to do", median_seconds(runs, "up to date"), "s", at_most=0.5
    )
    cached_count = min(count, cached_count)
    seconds = from_cache(TRIVIAL, work / "trivial-cached", *first(cached_count))
    table.row(
        f"{cached_count} trivial instances from the cache into an empty folder", seconds, "s", at_most=15
    )


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("parts", nargs=-1, required=True, type=click.Choice(["attention", "trivial"]))
@click.option(
    "--work", required=True, type=click.Path(path_type=Path), help="Holds the cache and the outputs."
)
@click.option("--instances", default=3000, help="Of the attention sample, and of the builds from the cache.")
@click.option("--pilot", default=100, help="Instances that the prediction is learnt from.")
@click.option("--trivial-instances", default=10_000, type=click.IntRange(1, 10_000))
@click.option("--seed", default=1)
def main(
    parts: tuple[str, ...], work: Path, instances: int, pilot: int, trivial_instances: int, seed: int
) -> None:
    work.mkdir(parents=True, exist_ok=True)
    os.environ["KERNELMILL_CACHE"] = str(work.absolute() / "cache")
    click.echo(f"{len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.1f}")
    table = Table()
    if "attention" in parts:
        attention(table, work, instances, pilot, seed)
    if "trivial" in parts:
        trivial(table, work, trivial_instances, instances)
    sys.exit(table.missed)


if __name__ == "__main__":
    main()
