"""Made-up profiles with known answers, and a way to run the commands on them."""

import csv
from typing import NamedTuple

import yaml
from click.testing import CliRunner

from kernelmill.blueprint.field_types import listed
from kernelmill.cli.main import main
from kernelmill.profile.columns import COLUMNS, OPTIONAL_COLUMNS

HEADER = [*COLUMNS, *OPTIONAL_COLUMNS, "problem.n", "dtype", "pad", "tile", "call.dtype", "fact.n"]


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


def run(*words):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    return Outcome(result.exit_code, result.stdout, result.stderr)


def row(n, tile, ms, dtype="fp16", pad=False, **changes):
    """Of an operator with one size and one choice. Dispatch takes tile `a`."""
    name = f"op_{dtype}{'_pad' * pad}_{tile}"
    cells = {"version": 1, "operator": "op", "kernel": "op", "instance": name, "instances": name}
    cells |= {"problem": f"n={n} prec={dtype}", "problem.n": n, "fact.n": n, "sizes": "n", "choices": "tile"}
    cells |= {"dtype": dtype, "call.dtype": dtype, "pad": pad, "tile": tile, "serves_steps": 0}
    cells |= {"status": "passed", "dispatched": tile == "a" and not pad, "tunable": not pad}
    cells |= {"target": "sm_90a", "device": "GPU 1", "emulated": False, "source_hash": "s1"}
    cells |= {"registers": 64, "spill_bytes": 0, "compile_seconds": 1.5}
    if ms:
        cells |= {"time_ms": ms, "time_spread_ms": round(ms / 200, 6), "tflops": n / ms, "gbps": 8 * n / ms}
    return {k: str(v).lower() if isinstance(v, bool) else v for k, v in (cells | changes).items()}


def rows_of(times, **changes):
    """From {n: {tile: ms}}."""
    return [row(n, tile, ms, **changes) for n, own in times.items() for tile, ms in own.items()]


def write(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, HEADER, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    return path


def winners(text, kernel="op"):
    """A table's text as {n: instance}."""
    calls = yaml.safe_load(text)["kernels"][kernel]["calls"]
    lines = [line for each in calls for line in each["winners"]]
    return {n: line["instance"] for line in lines for n in listed(line["sizes"]["n"])}
