"""The baseline shapes as bars, one panel for each suite."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from .targets import by_shape

LABELS = {
    "kernelmill": ("kernelmill", "#1f5fa8"),
    "portable": ("kernelmill, portable pipeline", "#9cc3e6"),
    "cudnn": ("cuDNN", "#555555"),
    "flash": ("FlashAttention-2", "#bbbbbb"),
    "cublas": ("cuBLAS", "#555555"),
    "bmm": ("two torch.bmm", "#555555"),
    "copy": ("device copy", "#555555"),
    "compile": ("torch.compile", "#bbbbbb"),
}


def plot(rates: pd.DataFrame, device: str, path: Path) -> None:
    panels = rates[rates["shapes"] == "baseline"].groupby(["suite", "unit"], sort=False)
    figure = Figure(figsize=(12, 11), layout="constrained")
    figure.suptitle(f"{device}, bf16, cold cache")
    sizes = [rows["shape"].nunique() + 1.5 for _, rows in panels]
    grid = figure.add_gridspec(len(sizes), height_ratios=sizes)
    for place, ((suite, unit), rows) in enumerate(panels):
        axes, table = figure.add_subplot(grid[place]), by_shape(rows).droplevel("unit")
        table = table[[name for name in LABELS if name in table and (name, suite) != ("portable", "norm")]]
        colours = [LABELS[name][1] for name in table]
        table.rename(columns=lambda name: LABELS[name][0]).plot.barh(ax=axes, color=colours, width=0.8)
        axes.invert_yaxis()
        axes.set(ylabel="")
        axes.set_title(f"{suite}, {unit}", loc="left", fontsize=10)
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
    figure.savefig(path, dpi=90)
