"""The report's plots. Each returns None when the rows cannot give it."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from kernelmill.analyse.drawing import BEST, DISPATCH, INK, OTHER, dots, label_rows, new_axes, plain_log_ticks
from kernelmill.analyse.findings import Findings
from kernelmill.analyse.tables import counted, figure

MAX_ROWS = 32
_SPEED = "speed, as a share of the fastest"


class Peaks(NamedTuple):
    tflops: float
    gbps: float


def instance_times(found: Findings) -> Axes | None:
    if found.best.empty:
        return None
    best = found.best.iloc[np.unique(np.linspace(0, len(found.best) - 1, MAX_ROWS).round().astype(int))]
    place = {problem: row for row, problem in enumerate(best.index)}
    others = found.timed[found.timed["problem"].isin(place)]
    axes = new_axes(len(best))
    dots(axes, others["time_ms"], others["problem"].map(place), OTHER, "an instance")
    axes.plot(
        best["dispatched_ms"],
        range(len(best)),
        "o",
        mfc="none",
        ms=8,
        c=DISPATCH,
        label="dispatched",
        zorder=4,
    )
    dots(axes, best["time_ms"], range(len(best)), BEST, "the best", 26)
    label_rows(axes, list(best["label"]))
    some = f"; {len(best)} of {len(found.best):,} problems" if len(best) < len(found.best) else ""
    axes.set(xscale="log", xlabel=f"time of the call, ms{some}")
    plain_log_ticks(axes.xaxis)
    return axes


def dispatch_loss(found: Findings) -> Axes | None:
    if found.shares.empty:
        return None
    worst = found.best.dropna(subset="share").sort_values("share", kind="stable").head(MAX_ROWS)
    lost = 1 / worst["share"] - 1
    axes = new_axes(len(worst))
    bars = axes.barh(range(len(worst)), lost, 0.62, color=np.where(lost > worst["noise"], DISPATCH, OTHER))
    axes.bar_label(bars, [f"{part:+.1%}" if part else "the best" for part in lost], padding=3, fontsize=7.5)
    label_rows(axes, list(worst["label"]))
    some = f"; the worst {len(worst)} problems" if len(worst) < len(found.shares) else ""
    axes.set(xlim=(0, max(0.05, lost.max() * 1.18)), xlabel=f"time above the best{some}")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", visible=False)
    return axes


def roofline(found: Findings, peaks: Peaks) -> Axes | None:
    best = found.best[(found.best["tflops"] > 0) & (found.best["gbps"] > 0)]
    if best.empty:
        return None
    intensity, ridge = 1000 * best["tflops"] / best["gbps"], 1000 * peaks.tflops / peaks.gbps
    span = np.array([min(intensity.min(), ridge) / 3, ridge, max(intensity.max(), ridge) * 3])
    axes = new_axes()
    roofs = f"{figure(peaks.gbps)} GB/s, {figure(peaks.tflops)} TFLOP/s"
    axes.plot(span, np.minimum(span * peaks.gbps / 1000, peaks.tflops), c=INK, lw=1, label=roofs)
    dispatched = best["tflops"] * best["time_ms"] / best["dispatched_ms"]
    axes.plot(intensity, dispatched, "o", mfc="none", ms=8, c=DISPATCH, label="dispatched")
    dots(axes, intensity, best["tflops"], BEST, "the best", 26)
    axes.set(xscale="log", yscale="log", xlabel="FLOPs for each byte", ylabel="TFLOP/s", xlim=span[::2])
    plain_log_ticks(axes.xaxis)
    plain_log_ticks(axes.yaxis)
    return axes


def choice_effects(found: Findings) -> Axes | None:
    groups = list(found.choices.groupby(["kernel", "axis"], sort=False))[: MAX_ROWS // 2]
    if not groups:
        return None
    axes, labels = new_axes(2 * len(groups)), []
    lowest = min(found.choices["speed"].min(), 0.95)
    for row, ((kernel, axis), values) in enumerate(groups):
        speeds, names = values["speed"].to_numpy(), list(values["value"])
        labels.append(f"{str(kernel).removeprefix(found.operator).lstrip('_')} {axis}".strip())
        axes.hlines(row, speeds[-1], speeds[0], color=OTHER, lw=1.2)
        dots(axes, speeds[1:-1], [row] * (len(speeds) - 2), OTHER, size=26)
        for end, colour, name, above in ((-1, DISPATCH, "worst", -1), (0, BEST, "best", 1)):
            dots(axes, [speeds[end]], [row], colour, None if row else f"the {name} value", 30)
            place: dict[str, Any] = {
                "xytext": (0, 8 * above - 3),
                "textcoords": "offset points",
                "ha": "center",
            }
            axes.annotate(names[end][:40], (speeds[end], row), color=colour, fontsize=7.5, **place)
    label_rows(axes, labels)
    margin = (1 - lowest) * 0.12
    axes.set(
        xlim=(lowest - margin, 1 + margin),
        xlabel="speed left with this value fixed and the other choices free",
    )
    axes.set_xticks([tick for tick in axes.get_xticks() if max(0, lowest - margin) <= tick <= 1.0001])
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    return axes


def _speed_against(found: Findings, column: str, speed: str, xlabel: str, ylabel: str) -> Axes | None:
    instances = found.instances.dropna(subset=column)
    if len(instances) < 2:
        return None
    axes = new_axes()
    for wins, colour, label in ((False, OTHER, "never wins"), (True, BEST, "wins somewhere")):
        own = instances[(instances["wins"] > 0) == wins]
        dots(axes, own[column], own[speed], colour, f"{label} ({len(own):,})", 22)
    right = instances[column].max() or 1
    axes.set(xlabel=xlabel, ylabel=ylabel, ylim=(0, 1.05), xlim=(-0.04 * right, 1.04 * right))
    axes.xaxis.set_major_locator(MaxNLocator(integer=column == "spill_bytes"))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return axes


def spills(found: Findings) -> Axes | None:
    return _speed_against(found, "spill_bytes", "speed", "spilled bytes", _SPEED)


def never_winners(found: Findings) -> Axes | None:
    return _speed_against(
        found, "compile_seconds", "nearest", "CPU-seconds to compile", "speed on its best problem"
    )


def speed_for_build_time(found: Findings) -> Axes | None:
    if found.shares.empty or not (steps := found.build_steps):
        return None
    axes, everything = new_axes(), max(found.instances["compile_seconds"].sum(), steps[-1].seconds)
    seconds, speeds = [step.seconds for step in steps], [step.speed for step in steps]
    axes.step([*seconds, everything], [*speeds, speeds[-1]], where="post", c=BEST, lw=1.4)
    ends = f"{steps[0].instances} to {counted(steps[-1].instances, 'instance')}"
    dots(axes, seconds, speeds, BEST, f"{ends}, the most useful first", 22)
    dots(axes, [everything], speeds[-1:], INK, f"all {len(found.instances):,}", 26)
    used = found.instances["compile_seconds"][found.instances["dispatched"]]
    today = np.exp(np.log(found.shares).mean())
    axes.plot(used.sum(), today, "o", mfc="none", ms=8, c=DISPATCH, label=f"the {len(used)} dispatched")
    axes.set(xscale="log", xlabel="CPU-seconds to compile", ylabel=_SPEED)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    plain_log_ticks(axes.xaxis)
    return axes
