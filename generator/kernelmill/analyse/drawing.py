"""The look that all plots share, and their way into a page."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

BEST, DISPATCH, OTHER, INK = "#0f766e", "#d9640b", "#9aa7b5", "#334155"
WIDTH, HEIGHT, ROW_HEIGHT = 6.2, 3.3, 0.2  # inches
MAX_VECTOR_POINTS = 1500

_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "kernelmill",  # the same rows give the same page
    "text.parse_math": False,
    "font.size": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.edgecolor": OTHER,
    "grid.color": "#e8ecf0",
    "legend.frameon": False,
    "legend.handletextpad": 0.3,
    **dict.fromkeys(("xtick.color", "ytick.color"), OTHER),
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), INK),
}


@contextmanager
def plot_style() -> Iterator[None]:
    """A user's matplotlibrc has no say."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text, in its own fonts
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        yield


def new_axes(rows: int = 0) -> Axes:
    """Tall enough for `rows` labels, if given."""
    height = max(1.7, 0.9 + ROW_HEIGHT * rows) if rows else HEIGHT
    return Figure(figsize=(WIDTH, height), layout="constrained").subplots()


def label_rows(axes: Axes, labels: list[str], longest: int = 56) -> None:
    shortened = [text if len(text) <= longest else f"{text[: longest - 1]}…" for text in labels]
    axes.set_yticks(range(len(labels)), shortened)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)


def dots(axes: Axes, x: Any, y: Any, colour: str, label: str | None = None, size: float = 16) -> None:
    if len(x):
        many = len(x) > MAX_VECTOR_POINTS
        alpha = 0.55 if colour == OTHER else 1
        axes.scatter(x, y, size, colour, linewidths=0, alpha=alpha, label=label, rasterized=many, zorder=3)


def plain_log_ticks(axis: Axis) -> None:
    low, high = sorted(axis.get_view_interval())
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 100 * low else (1,)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def as_svg(axes: Axes) -> Markup:
    figure, text = axes.get_figure(root=True), io.StringIO()
    assert figure is not None
    if axes.get_legend_handles_labels()[1]:
        figure.legend(loc="outside upper right", ncols=4)
    figure.savefig(text, format="svg", dpi=160, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return Markup(text.getvalue()[text.getvalue().index("<svg") :])
