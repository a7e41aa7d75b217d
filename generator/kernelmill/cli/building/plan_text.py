"""A plan as text. It shows the same data as `plan --json`."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from kernelmill.errors import spell
from kernelmill.space.enumeration.instances import describe

SHOWN_NAMES = 5
SHOWN_GROUPS = 12
COVERS = {"exact": "exact", "greedy": "greedy, so a smaller one may exist"}

Data = dict[str, Any]


def plan_lines(plan: Data) -> Iterator[str]:
    for operator in plan["operators"]:
        yield f"{operator['operator']} on {operator['target']}: {_cost(operator)}"
        if operator["smallest_set"]:
            yield f"  the smallest covering set: {COVERS[operator['smallest_set']]}"
        for kernel in operator["kernels"]:
            yield from _kernel_lines(kernel)
        yield ""
    yield f"In all, with host code and the link: {_cost(plan)}"
    if plan["predicted"]["no_basis"]:
        yield "Build a few instances of each such kernel, with --only, and plan again."
    elif not plan["predicted"]["learnt"]:
        yield "Some costs are first guesses with no basis: they are learnt from builds on this machine."
    if "against" in plan:
        yield f"\nAgainst {plan['against']['other']}:"
        for change in plan["against"]["changes"]:
            yield from _change_lines(change)


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def _cost(part: Data) -> str:
    predicted = part["predicted"]
    counts = f"{part['instances']:,} instances, {part['cached']:,} cached"
    if kernels := predicted["no_basis"]:
        return f"{counts}; no basis for a prediction: {', '.join(kernels)} never compiled here for the target"
    wall, cpu = _duration(predicted["wall_seconds"]), _duration(predicted["cpu_seconds"])
    memory, size = predicted["peak_memory_bytes"] / 1e6, predicted["library_bytes"] / 1e6
    return f"{counts}; about {wall} ({cpu} of CPU), {memory:,.0f} MB of memory, {size:,.2f} MB of library"


def _kernel_lines(kernel: Data) -> Iterator[str]:
    yield f"  {kernel['kernel']}"
    rows = [(f"{kernel['combinations']:,}", "combinations")]
    left_out: Counter[str] = Counter()
    for cause in kernel["rejected"]:
        if cause["by"] == "rule":
            count = "?" if cause["count"] is None else f"{-cause['count']:,}"
            rows.append((count, f"rule {cause['name']}: {cause['because']}"))
        elif cause["count"]:
            left_out["the library config" if cause["by"] == "config" else cause["because"]] += cause["count"]
    rows += [(f"-{count:,}", f"left out by {culprit}") for culprit, count in left_out.items()]
    if kernel["pruned"]:
        rows.append((f"-{kernel['pruned']:,}", "not needed for the calls to serve"))
    if kernel["added"]:
        rows.append((f"+{kernel['added']:,}", "named by a tuning table or the config"))
    rows.append((f"{kernel['instances']:,}", "instances"))
    width = max(11, *(len(count) for count, _ in rows))
    yield from (f"    {count:>{width}}  {text}" for count, text in rows)


def _some(lines: list[str], shown: int) -> Iterator[str]:
    yield from lines[:shown]
    if len(lines) > shown:
        yield f"    and {len(lines) - shown:,} more; --json lists them all"


def _change_lines(change: Data) -> Iterator[str]:
    lost = sum(group["combinations"] for group in change["lost"])
    outcome = f"calls of {lost:,} trait combinations lose service" if lost else "no call loses service"
    counts = f"{len(change['added']):,} added, {len(change['removed']):,} removed"
    yield f"  {change['operator']} on {change['target']}: {counts}; {outcome}"
    yield from _some([f"    + {name}" for name in change["added"]], SHOWN_NAMES)
    yield from _some([f"    - {name}" for name in change["removed"]], SHOWN_NAMES)
    yield from _some([_lost_line(group) for group in change["lost"]], SHOWN_GROUPS)


def _lost_line(group: Data) -> str:
    traits = " ".join(f"{name}={'|'.join(map(spell, values))}" for name, values in group["traits"].items())
    example = describe({**group["example"]["traits"], **group["example"]["facts"]})
    sizes = "of every size" if group["every_size"] else "of some sizes"
    return f"    lost: calls {sizes}{f' with {traits}' if traits else ''}\n      such as {example}"
