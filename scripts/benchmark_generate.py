#!/usr/bin/env python3
"""Measures `kernelmill generate` into an empty folder, as a whole process, and exits 1 on a missed target.

The instances are fmha_bwd's for gfx942: those of `full`, and then about ten times as many with more choices.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import click
from figures import Table

DEFAULT_CHOICES = "version: 1\noperators: [fmha_bwd]\n"
MORE_CHOICES = """
version: 1
operators:
  fmha_bwd:
    choices: all
    where: >-
      warp_gemm_dp == warp_gemm_s and warp_gemm_dq == warp_gemm_s and warp_gemm_dk == warp_gemm_dv
      and (warp_gemm_dv == warp_gemm_s or deterministic)
"""


class Run(NamedTuple):
    instances: float
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def generate(config_text: str) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "library.yaml")
        config.write_text(config_text)
        argv = [
            sys.executable,
            "-m",
            "kernelmill",
            "generate",
            str(config),
            "--target=gfx942",
            f"--out={folder}",
        ]
        began = time.perf_counter()
        _, status, usage = os.wait4(subprocess.Popen(argv, stdout=subprocess.DEVNULL).pid, 0)
        seconds = time.perf_counter() - began
        if status:
            raise click.ClickException("generate failed")
        instances = sum(1 for _ in Path(folder, "instances").iterdir())
    return Run(instances, seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def median_run(config_text: str, repeats: int) -> Run:
    return Run(*map(statistics.median, zip(*(generate(config_text) for _ in range(repeats)), strict=True)))


@click.command(help=__doc__)
@click.option("--repeats", default=3, show_default=True)
def main(repeats: int) -> None:
    table = Table()
    small, large = median_run(DEFAULT_CHOICES, repeats), median_run(MORE_CHOICES, repeats)
    table.row(f"{small.instances:.0f} instances", small.seconds, "s", at_most=1.5)
    table.row("  CPU time", small.cpu_seconds, "s")
    table.row(f"{large.instances:.0f} instances", large.seconds, "s")
    table.row("  CPU time", large.cpu_seconds, "s")
    table.row("  peak memory", large.peak_megabytes, "MB", at_most=1000)
    growth = large.seconds / small.seconds * 10 * small.instances / large.instances
    table.row("  time against the first, scaled to ten times its instances", growth, "x", at_most=11)
    sys.exit(table.missed)


if __name__ == "__main__":
    main()
