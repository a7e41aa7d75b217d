"""The message for compiles that failed, grouped by cause and by the axis values that they share."""

import re
from collections import defaultdict
from collections.abc import Sequence
from textwrap import indent

from kernelmill.build.compilers.compile import Failed, with_real_paths
from kernelmill.build.units import Unit
from kernelmill.errors import KernelmillError, spell

SHOWN_OUTPUT_LINES = 40
SHOWN_NAMES = 5


class CompileError(KernelmillError):
    """One or more compiles failed."""


def compile_error(failures: dict[Unit, Failed], units: Sequence[Unit]) -> CompileError:
    """`units` is all that the build needs, so that a group names only the values that set it apart."""
    groups: dict[tuple[tuple[str, str], str], list[Unit]] = defaultdict(list)
    for unit in sorted(failures, key=str):
        groups[unit.group, _cause(unit, failures[unit])].append(unit)
    reports = []
    for (group, _), members in groups.items():
        report = _one_failure(members[0], failures[members[0]])
        if len(members) > 1:
            siblings = [unit for unit in units if unit.group == group]
            report = f"{_group_heading(members, siblings)}\n{indent(report, '  ')}"
        reports.append(report)
    if len(failures) > 1:
        reports.insert(0, f"{len(failures)} compiles failed")
    return CompileError("\n\n".join(reports))


def _cause(unit: Unit, failed: Failed) -> str:
    """The first error, without what differs between instances: the name, numbers and template arguments."""
    first = next((line for line in failed.output.splitlines() if "error" in line), failed.fault)
    place, _, message = first.replace(unit.name, "").partition("error")
    return place + re.sub(r"\d+|'.*'|‘.*’", "", message)


def _one_failure(unit: Unit, failed: Failed) -> str:
    lines = [f"{unit}: the compiler {failed.fault}"]
    if unit.instance:
        lines.append(f"  axes: {' '.join(_axis_values(unit))}")
    output = with_real_paths(failed.output, unit.recipe).splitlines()
    first_error = next((number for number, line in enumerate(output) if "error" in line), 0)
    start = max(0, first_error - SHOWN_OUTPUT_LINES // 2)
    shown = output[start : start + SHOWN_OUTPUT_LINES]
    lines += [f"  | {line}" for line in shown]
    if len(output) > len(shown):
        lines.append(f"  | ({len(output) - len(shown)} more lines)")
    return "\n".join([*lines, f"  repeat it with: {unit.recipe.command()}"])


def _group_heading(members: list[Unit], siblings: list[Unit]) -> str:
    everywhere = _shared(siblings)
    telling = [value for value in _shared(members) if value not in everywhere]
    shared = f", all with {' '.join(telling)}" if telling else ""
    first = members[0]
    heading = (
        f"{len(members)} of {len(siblings)} instances of {first.kernel} for {first.target_name}{shared}:"
    )
    names = [unit.name for unit in members[:SHOWN_NAMES]] + ["..."] * (len(members) > SHOWN_NAMES)
    return "\n  ".join([heading, *names])


def _shared(units: list[Unit]) -> list[str]:
    common = set.intersection(*(set(_axis_values(unit)) for unit in units))
    return [value for value in _axis_values(units[0]) if value in common]


def _axis_values(unit: Unit) -> list[str]:
    axes = unit.instance.axes if unit.instance else {}
    return [f"{axis}={spell(value)}" for axis, value in axes.items() if value is not None]
