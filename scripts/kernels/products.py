"""gemm against cuBLAS, and contraction against two torch.bmm."""

from collections.abc import Iterator

import torch

from kernelmill.library.loader import Library

from .contest import Contest, random, relative_error

GEMM_SHAPES = {
    "baseline": [(4096, 4096, 4096), (8192, 8192, 8192), (16, 4096, 4096)],
    "nearby": [(3328, 5120, 4096), (5001, 7168, 5120), (8, 5120, 5120)],
}
CONTRACTION_SHAPES = {
    "baseline": [(64, 2048, 2048, 64, 64), (32, 4096, 4096, 128, 128)],
    "nearby": [(96, 1000, 3328, 64, 64), (24, 5001, 3328, 128, 128)],
}


def _gemm(library: Library, m: int, n: int, k: int) -> Contest:
    a, b = random(m, k), random(n, k).T
    call, expected = library.gemm.prepare(a, b), a @ b
    work, unit = (2 * m * n * k, "TFLOP/s") if m > 64 else (2 * (m * k + n * k + m * n), "GB/s")
    peers = {"cublas": lambda: a @ b}
    return Contest(f"{m} x {n} x {k}", work, unit, call, peers, lambda: relative_error(call.result, expected))


def _contraction(library: Library, g: int, m: int, n: int, k: int, o: int) -> Contest:
    a, b0, b1 = random(g, m, k), random(g, n, k), random(g, o, n)
    call = library.contraction.prepare(a, b0, b1, dims=(1, 1, 1, 1, 1))
    peers = {"bmm": lambda: torch.bmm(torch.bmm(a, b0.mT), b1.mT)}
    expected = peers["bmm"]()
    return Contest(
        f"{g}, {m}, {n}, {k}, {o}", 2 * g * m * n * (k + o), "TFLOP/s", call, peers,
        lambda: relative_error(call.result, expected),
    )  # fmt: skip


def gemm(library: Library, shapes: str) -> Iterator[Contest]:
    return (_gemm(library, *shape) for shape in GEMM_SHAPES[shapes])


def contraction(library: Library, shapes: str) -> Iterator[Contest]:
    return (_contraction(library, *shape) for shape in CONTRACTION_SHAPES[shapes])
