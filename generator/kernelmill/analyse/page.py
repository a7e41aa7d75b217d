"""The report as one HTML page that needs no other file."""

from collections.abc import Sequence
from typing import NamedTuple

import jinja2
from markupsafe import Markup
from matplotlib.axes import Axes

from kernelmill.analyse import finding_tables, plots
from kernelmill.analyse.changes import Changes
from kernelmill.analyse.drawing import as_svg, plot_style
from kernelmill.analyse.findings import Findings
from kernelmill.analyse.tables import Table, percent
from kernelmill.analyse.timings import geometric_mean

MAX_TABLE_ROWS = 2000


class Card(NamedTuple):
    title: str
    caption: str
    svg: Markup | None


class Section(NamedTuple):
    found: Findings
    figures: list[tuple[str, str]]
    cards: list[Card]
    tables: list[Table]


def _card(title: str, axes: Axes | None, caption: str, otherwise: str) -> Card:
    return Card(title, caption, as_svg(axes)) if axes else Card(title, otherwise, None)


def _peaks(
    found: Findings, everything: Sequence[Findings], tflops: float | None, gbps: float | None
) -> plots.Peaks:
    """By default, the most that any operator reached on the device."""
    same = [each.timed for each in everything if (each.target, each.device) == (found.target, found.device)]
    tflops_seen, gbps_seen = (
        max(timed[name].fillna(0).to_numpy().max(initial=0) for timed in same) for name in plots.Peaks._fields
    )
    return plots.Peaks(tflops or tflops_seen, gbps or gbps_seen)


def _cards(found: Findings, peaks: plots.Peaks) -> list[Card]:
    rivals = "Only one instance ran on each problem; profile with --all or --nearest."
    return [
        _card(
            "The best instance for each problem",
            plots.instance_times(found),
            "Every timed instance. The table below names the best.",
            "No row has a time.",
        ),
        _card(
            "What dispatch loses",
            plots.dispatch_loss(found),
            "Grey is within the noise. A tuning table wins back the rest.",
            finding_tables.dispatch_verdict(found.shares),
        ),
        _card(
            "Roofline",
            plots.roofline(found, peaks),
            "The roofs are the most that these rows reached, unless --peak-tflops and --peak-gbps give them.",
            "No row has TFLOP/s and GB/s.",
        ),
        _card(
            "Speed gained against build time spent",
            plots.speed_for_build_time(found),
            "From the fewest instances that serve these problems. tune --budget picks such a set.",
            rivals,
        ),
        _card(
            "How much each choice matters",
            plots.choice_effects(found),
            "A long line matters. A best value short of 100% means that no value suits every problem.",
            rivals,
        ),
        _card(
            "Spills against time",
            plots.spills(found),
            "Each dot is an instance: its geometric mean over the problems that it ran.",
            "Fewer than two rows count spills; an emulator has none to count.",
        ),
        _card(
            "Instances that never win",
            plots.never_winners(found) if len(found.shares) else None,
            "To win is to come within the noise of the fastest. Other calls may still need the losers.",
            rivals,
        ),
    ]


def _figures(found: Findings) -> list[tuple[str, str]]:
    figures = [(f"{len(found.labels):,}", "problems"), (f"{len(found.instances):,}", "instances timed")]
    if len(found.shares):
        figures += [
            (percent(geometric_mean(found.shares)), "dispatch against the best, geometric mean"),
            (percent(found.shares.min()), "dispatch at worst"),
            (f"{len(found.never_win):,}", "instances never win"),
        ]
    return figures


def _section(found: Findings, peaks: plots.Peaks) -> Section:
    makers = (
        finding_tables.trouble_table,
        finding_tables.best_table,
        finding_tables.choice_table,
        finding_tables.never_win_table,
    )
    return Section(found, _figures(found), _cards(found, peaks), [make(found) for make in makers])


def page(
    findings: Sequence[Findings],
    changes: Changes | None,
    files: Sequence[str],
    peak_tflops: float | None,
    peak_gbps: float | None,
) -> str:
    with plot_style():
        sections = [_section(found, _peaks(found, findings, peak_tflops, peak_gbps)) for found in findings]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("kernelmill.analyse"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html.j2").render(
        sections=sections,
        changes=changes,
        files=files,
        max_rows=MAX_TABLE_ROWS,
        statuses=finding_tables.statuses,
        emulated=finding_tables.EMULATED,
    )
