"""What the kernels must reach, as ratios to their peers."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from figures import Table

# On nearby shapes a ratio may fall by a tenth.
SHARES = {"baseline": 1.0, "nearby": 0.9}


class Target(NamedTuple):
    suite: str
    contender: str
    peers: tuple[str, ...]  # the fastest counts
    mean: float
    lowest: float | None = None
    only: str = ""
    rows: str = "rate > 0"


TARGETS = [
    Target("fmha_fwd", "kernelmill", ("cudnn",), 1.0, lowest=0.85),
    Target("fmha_fwd", "portable", ("flash",), 1.0),
    Target(
        "fmha_bwd",
        "kernelmill",
        ("cudnn",),
        0.85,
        only="head dim 64, 128",
        rows="~shape.str.contains(', 256')",
    ),
    Target("fmha_bwd", "kernelmill", ("flash",), 0.9),
    Target("fmha_bwd", "portable", ("flash",), 0.9),
    Target("decoding", "kernelmill", ("flash", "cudnn"), 1.05),
    Target("decoding", "portable", ("flash", "cudnn"), 0.95),
    Target("norm", "kernelmill", ("compile",), 1.0),
    Target("norm", "kernelmill", ("copy",), 0.92),
    Target("gemm", "kernelmill", ("cublas",), 0.95),
    Target("gemm", "portable", ("cublas",), 0.6, only="square", rows="unit == 'TFLOP/s'"),
    Target("gemm", "portable", ("cublas",), 0.9, only="skinny", rows="unit == 'GB/s'"),
    Target("contraction", "kernelmill", ("bmm",), 1.8),
    Target("contraction", "portable", ("bmm",), 1.0),
]


def by_shape(rates: pd.DataFrame) -> pd.DataFrame:
    """A column for each contender, without those of single instances."""
    named = rates[~rates["contender"].str.contains("_")]
    return named.pivot_table(index=["shape", "unit"], columns="contender", values="rate", sort=False)


def judge(rates: pd.DataFrame, table: Table) -> None:
    for target in TARGETS:
        for shapes, rows in rates[rates["suite"] == target.suite].query(target.rows).groupby("shapes"):
            columns, share = by_shape(rows), SHARES[str(shapes)]
            if not (peers := [peer for peer in target.peers if peer in columns]):  # AMD GPUs have no cuDNN
                continue
            ratios = (columns[target.contender] / columns[peers].max(axis=1)).to_numpy()
            names = f"{target.contender} / {', '.join(peers)}"
            what = "; ".join(filter(None, (target.suite, str(shapes), names, target.only)))
            table.row(what, float(np.exp(np.log(ratios).mean())), "x", at_least=target.mean * share)
            if target.lowest:
                table.row("  the lowest", ratios.min(), "x", at_least=target.lowest * share)
