"""add_rmsnorm2d_rdquant against torch.compile, and against a device copy."""

from collections.abc import Iterator

import torch

from kernelmill.library.loader import Library

from .contest import Contest, random, relative_error

SHAPES = {
    "baseline": [(16384, 4096), (8192, 8192), (32768, 1024), (4096, 5120)],
    "nearby": [(13001, 4096), (10000, 7168), (20000, 2048), (5001, 6144)],
}
BYTES_PER_ELEMENT = 7
COPY_BYTES = 1 << 30


def _in_torch(a: torch.Tensor, b: torch.Tensor, gamma: torch.Tensor) -> tuple[torch.Tensor, ...]:
    x = a.float() + b.float()
    y = x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-5) * gamma.float()
    scale = y.abs().amax(-1, keepdim=True) / 127
    return (y / scale).round().clamp(-127, 127).to(torch.int8), scale[:, 0], x.to(a.dtype)


def _contest(library: Library, m: int, n: int) -> Contest:
    a, b, gamma = random(m, n), random(m, n), random(n)
    call = library.add_rmsnorm2d_rdquant.prepare(a, b, gamma, save_x=True)
    compiled = torch.compile(_in_torch, dynamic=False)
    expected = compiled(a, b, gamma)
    source = random(COPY_BYTES // 2)
    destination = torch.empty_like(source)
    peers = {"compile": lambda: compiled(a, b, gamma), "copy": lambda: destination.copy_(source)}
    return Contest(
        f"{m} x {n}", BYTES_PER_ELEMENT * m * n, "GB/s", call, peers,
        lambda: max(map(relative_error, call.result, expected)), peer_work={"copy": 2 * COPY_BYTES},
    )  # fmt: skip


def norm(library: Library, shapes: str) -> Iterator[Contest]:
    return (_contest(library, m, n) for m, n in SHAPES[shapes])
