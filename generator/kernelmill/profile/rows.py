"""Makes the rows of a profile CSV."""

import csv
import hashlib
from functools import cache
from typing import Any

import numpy as np

from kernelmill.errors import spell_cell
from kernelmill.profile.columns import COLUMNS, FROM_MANIFEST, OPTIONAL_COLUMNS, VERSION, Row, axis_column
from kernelmill.profile.fingerprint import operator_fingerprint
from kernelmill.profile.jobs import Job, Run
from kernelmill.profile.problems import Problems, problem_text
from kernelmill.profile.running.measure import Measurement
from kernelmill.profile.settings import Settings
from kernelmill.space.model import Call, Instance, KernelSpace
from kernelmill.space.serving.candidates import KernelTable, steps_from
from kernelmill.space.serving.costs import cost_parts
from kernelmill.space.serving.dispatch import competing
from kernelmill.space.serving.keys import key_of


def _rounded(value: float) -> float:
    return float(f"{value:.6g}")


class Rows:
    def __init__(self, problems: Problems, settings: Settings, command: str) -> None:
        operator, target = problems.operator, problems.target
        self._problems, self._fingerprint = problems, operator_fingerprint(operator)
        self._common = {"version": VERSION, "operator": operator.name, "init": settings.init}
        self._common |= {"target": target.name, "emulated": target.emulated}
        self._common |= {"run.command": command, "run.seed": settings.seed, "run.timing": settings.timing}
        with (operator.library.folder / "manifest.csv").open(encoding="utf-8-sig", newline="") as file:
            self._manifest = {
                row["name"]: row for row in csv.DictReader(file) if row["target"] == target.name
            }
        self._space = space = operator.library.snapshot.operator_space(operator.name, target.name)
        self._untuned = cache(
            lambda kernel: KernelTable(KernelSpace(kernel, space.kernels[kernel.name].instances))
        )
        blueprint = operator.blueprint
        axes = [axis_column(axis.name) for kernel in blueprint.kernels.values() for axis in kernel.axes]
        self.columns = [*COLUMNS, *OPTIONAL_COLUMNS]
        self.columns += [f"problem.{option.name}" for option in problems.options.options]
        self.columns += [*dict.fromkeys(axes), *(f"call.{axis.name}" for axis in blueprint.keyed)]
        self.columns += [f"fact.{name}" for name in blueprint.facts]

    def row(self, job: Job, run: Run | None, measurement: Measurement) -> Row:
        cells: dict[str, Any] = {**self._common, "problem": problem_text(job.problem)}
        cells["run.options"] = problem_text(self._problems.fewest_options(job.problem))
        cells |= {f"problem.{name}": value for name, value in job.problem.items()}
        cells |= {"status": measurement.status, "device": measurement.device}
        cells["message"] = " | ".join(line.strip() for line in measurement.message.splitlines())
        if job.work:
            cells |= {"flops": round(job.work.flops), "bytes": round(job.work.bytes)}
        if job.call:
            cells["sizes"] = " ".join(self._problems.operator.blueprint.tuned_sizes)
            cells |= {f"call.{name}": value for name, value in job.call.traits.items()}
            cells |= {f"fact.{name}": value for name, value in job.call.facts.items()}
        if measurement.deviation:
            cells["error_ratio"], cells["max_error"] = map(_rounded, measurement.deviation[:2])
            cells["run.compared"], cells["run.outputs"] = measurement.extent
        cells |= _timing(job, measurement.times) | (self._instance(job, run) if run else {})
        return {name: spell_cell(value) for name, value in cells.items()}

    def _instance(self, job: Job, run: Run) -> dict[str, Any]:
        operator, target = self._problems.operator, self._problems.target.name
        instance, built = self._problems.instances[run.instance], self._manifest[run.instance]
        source = operator.library.snapshot.source_hash(operator.name, instance.kernel.name, target)
        code = [self._fingerprint, source, *(self._manifest[name]["code_hash"] for name in run.instances)]
        return {
            **{axis_column(axis): value for axis, value in instance.axes.items()},
            **{column: built[column] for column in FROM_MANIFEST},
            "kernel": instance.kernel.name,
            "instance": run.instance,
            "instances": " ".join(run.instances),
            "dispatched": run.dispatched,
            "tunable": run.tunable,
            "choices": " ".join(axis.name for axis in instance.kernel.choices),
            "serves_steps": job.call and steps_from(instance.kernel, instance.values, job.call.traits),
            "source_hash": source,
            "run_hash": hashlib.sha256(" ".join(code).encode()).hexdigest()[:16],
            "run.default": job.call and _place_among_defaults(instance, job.call),
            "run.tunables": run.tunables,
            **self._cost(instance, job.call),
        }

    def _cost(self, instance: Instance, call: Call | None) -> dict[str, Any]:
        """What `tune` needs to fit the cost: its parts, and whether the instance competes without a table."""
        if not (call and instance.kernel.costs):
            return {"run.cost": "", "run.competes": ""}
        table = self._untuned(instance.kernel)
        key = key_of(instance.kernel.keyed, call.traits)
        rivals = (table.instances[rival.instance] for rival in competing(table, table.untuned(key), call))
        parts = cost_parts(self._space, instance, call)
        return {
            "run.cost": " ".join(f"{name}={time:.6g}" for name, time in parts.items()),
            "run.competes": any(rival.name == instance.name for rival in rivals),
        }


def _place_among_defaults(instance: Instance, call: Call) -> int | None:
    places = (p for p in instance.preferences if all(atom.holds(call.facts[atom.fact]) for atom in p.guard))
    return min((1 + place.rank for place in places), default=None) if instance.default else None


def _timing(job: Job, times: tuple[float, ...]) -> dict[str, Any]:
    if not times or min(times) <= 0:
        return {}
    lower, median, upper = np.percentile(times, [25, 50, 75])
    cells = {"time_ms": median, "time_min_ms": min(times)}
    cells |= {"time_spread_ms": upper - lower} if len(times) > 1 else {}
    if job.work:
        cells |= {"tflops": job.work.flops / median / 1e9, "gbps": job.work.bytes / median / 1e6}
    return {name: _rounded(value) for name, value in cells.items()} | {"repeats": len(times)}
