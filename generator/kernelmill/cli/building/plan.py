"""`kernelmill plan`."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from kernelmill.build.predict import Prediction, predict
from kernelmill.build.selection import select_space
from kernelmill.cli.building.plan_text import plan_lines
from kernelmill.cli.options import selection_options
from kernelmill.space.enumeration.rejections import count_rejections
from kernelmill.space.model import KernelSpace, OperatorSpace, Space
from kernelmill.space.serving.difference import differences
from kernelmill.space.snapshot import load_snapshot

VERSION = 1


@click.command("plan")
@selection_options
@click.option("--against", metavar="OTHER", help="A config or a built library to compare with.")
@click.option("--json", "as_json", is_flag=True, help="Print the plan as JSON.")
def command(
    config: str, targets: tuple[str, ...], only: str | None, against: str | None, as_json: bool
) -> None:
    """Show counts, rejections by rule and predicted cost, without building anything."""
    space = select_space(config, targets, only)
    other = _other_library(against, space, bool(targets)) if against else None
    for warning in space.warnings:
        click.echo(f"warning: {warning}", err=True)
    forecast = predict(space)
    plan: dict[str, Any] = {
        "version": VERSION,
        "config": str(space.config.path),
        "targets": [target.name for target in space.targets],
        **_cost(forecast.total),
        "operators": [
            _operator(space, operator, forecast.parts[key])
            for key, operator in space.operators.items()
            if operator.instances
        ],
    }
    if other is not None:
        plan["against"] = {
            "other": against,
            "changes": [asdict(d) for d in differences(other, space.operators)],
        }
    click.echo(json.dumps(plan, indent=2) if as_json else "\n".join(plan_lines(plan)))


def _other_library(other: str, space: Space, same_targets: bool) -> Mapping[tuple[str, str], OperatorSpace]:
    """OTHER as it stands: --only does not narrow it. --target does, and a config with none takes ours."""
    ours = [target.name for target in space.targets]
    if not Path(other).is_dir():
        return select_space(other, ours if same_targets or not space.config.targets else ()).operators
    snapshot = load_snapshot(other)
    targets = [name for name in snapshot.targets if name in ours and same_targets] or snapshot.targets
    return {
        (name, target): snapshot.operator_space(name, target)
        for name in snapshot.blueprints
        for target in targets
    }


def _cost(prediction: Prediction) -> dict[str, Any]:
    predicted = asdict(prediction)
    if prediction.no_basis:
        predicted |= dict.fromkeys(["cpu_seconds", "wall_seconds", "peak_memory_bytes", "library_bytes"])
    return {"instances": predicted.pop("files"), "cached": predicted.pop("cached"), "predicted": predicted}


def _operator(space: Space, operator: OperatorSpace, prediction: Prediction) -> dict[str, Any]:
    kernels = [_kernel(space, operator, kernel) for kernel in operator.kernels.values()]
    return {
        "operator": operator.blueprint.operator,
        "target": operator.target.name,
        "combinations": sum(kernel["combinations"] for kernel in kernels),
        **_cost(prediction),
        "smallest_set": operator.cover,
        "kernels": kernels,
    }


def _kernel(space: Space, operator: OperatorSpace, kernel: KernelSpace) -> dict[str, Any]:
    combinations, counts = count_rejections(space.config, kernel.kernel, operator.target, space.filters)
    rejected = [
        {
            "by": cause.by,
            "name": cause.name,
            "count": count,
            "because": cause.because,
            "at": str(cause.location),
        }
        for cause, count in counts
    ]
    change = len(kernel.instances) - combinations + sum(count or 0 for _, count in counts)
    return {
        "kernel": kernel.kernel.name,
        "combinations": combinations,
        "rejected": rejected,
        "pruned": max(0, -change),
        "added": max(0, change),
        "instances": len(kernel.instances),
    }
