"""manifest.csv: one row for each instance and target, with its axis values and resources."""

import csv
import io
from collections.abc import Mapping

from kernelmill.blueprint.model import Target
from kernelmill.build.compilers.code_object import occupancy
from kernelmill.build.compilers.compile import Artifact
from kernelmill.errors import spell_cell
from kernelmill.space.model import Space

Artifacts = Mapping[tuple[str, str], Artifact]
"""By target name and instance name."""

RESOURCE_COLUMNS = ("code_bytes", "registers", "spill_bytes", "lds_bytes", "occupancy", "threads")


def resource_cells(artifact: Artifact, target: Target) -> dict[str, int | None]:
    """None for what was not measured, as an emulator's registers."""
    if (used := artifact.resources) is None:  # a host function with no GPU code
        return dict.fromkeys(RESOURCE_COLUMNS) | {"code_bytes": artifact.size}
    values = (artifact.size, used.registers, used.spill_bytes, used.lds_bytes, occupancy(used, target))
    return dict(zip(RESOURCE_COLUMNS, (*values, used.threads or None), strict=True))


def manifest_csv(space: Space, artifacts: Artifacts) -> bytes:
    kernels = [kernel for blueprint in space.blueprints.values() for kernel in blueprint.kernels.values()]
    axes = [axis.name for kernel in kernels for axis in kernel.axes]
    measured = ["compile_seconds", "compile_peak_bytes", *RESOURCE_COLUMNS, "code_hash"]
    text = io.StringIO()
    # An axis may be called as a measured column is (`threads`); its value then has the column.
    columns = dict.fromkeys(["name", "operator", "kernel", "target", *axes, *measured])
    writer = csv.DictWriter(text, columns, lineterminator="\n")
    writer.writeheader()
    for target, instance in sorted(space.builds(), key=lambda build: (build[1].name, build[0].name)):
        artifact = artifacts[target.name, instance.name]
        writer.writerow(
            {
                "compile_seconds": f"{artifact.cpu_seconds:.3f}",
                "compile_peak_bytes": artifact.peak_bytes or None,
                **resource_cells(artifact, target),
                "code_hash": artifact.sha256[:16],
                **{axis: spell_cell(value) for axis, value in instance.axes.items()},
                "name": instance.name,
                "operator": instance.kernel.operator,
                "kernel": instance.kernel.name,
                "target": target.name,
            }
        )
    return text.getvalue().encode()
