"""Attention against PyTorch's FlashAttention-2 and cuDNN back ends."""

from collections.abc import Iterator
from functools import partial
from itertools import product

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from kernelmill.library.loader import Library

from .contest import Contest, random, relative_error

BACK_ENDS = {"flash": SDPBackend.FLASH_ATTENTION}
if not torch.version.hip:
    BACK_ENDS["cudnn"] = SDPBackend.CUDNN_ATTENTION
# batch, heads, sequence, head dim
SHAPES = {
    "baseline": [
        (16, 16, 1024, 128),
        (4, 16, 4096, 128),
        (1, 16, 16384, 128),
        (4, 32, 4096, 64),
        (4, 8, 4096, 256),
    ],
    "nearby": [
        (12, 20, 1000, 128),
        (2, 24, 3328, 128),
        (3, 12, 5001, 128),
        (3, 28, 3328, 64),
        (3, 10, 5001, 256),
    ],
}
# batch, keys
DECODE_SHAPES = {"baseline": [(1, 32768), (16, 8192)], "nearby": [(2, 20001), (24, 5001)]}


def _attend(back_end: str, q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, causal: bool) -> torch.Tensor:
    with sdpa_kernel(BACK_ENDS[back_end]):
        return torch.nn.functional.scaled_dot_product_attention(
            q, k, v, is_causal=causal, enable_gqa=q.shape[1] != k.shape[1]
        )


def _forward(
    library: Library, q: torch.Tensor, k: torch.Tensor, causal: bool, shape: str, work: float, unit: str
) -> Contest:
    v = random(*k.shape)
    call = library.fmha_fwd.prepare(q, k, v, mask="t" if causal else "0")
    peers = {name: partial(_attend, name, q, k, v, causal) for name in BACK_ENDS}
    expected = peers["flash"]()
    return Contest(shape, work, unit, call, peers, lambda: relative_error(call.result[0], expected))


def _backward(library: Library, shape: tuple[int, ...], causal: bool) -> Contest:
    q, k, v, do = (random(*shape) for _ in range(4))
    mask = "t" if causal else "0"
    call = library.fmha_bwd.prepare(do, q, k, v, *library.fmha_fwd(q, k, v, mask=mask), mask=mask)
    leaves = [tensor.detach().requires_grad_() for tensor in (q, k, v)]
    peers = {
        name: partial(
            torch.autograd.grad,
            _attend(name, leaves[0], leaves[1], leaves[2], causal),
            leaves,
            do,
            retain_graph=True,
        )
        for name in BACK_ENDS
    }
    expected = peers["flash"]()
    return Contest(
        _label(shape, causal), 2.5 * _flops(shape, causal), "TFLOP/s", call, peers,
        lambda: max(map(relative_error, call.result[:3], expected)),
    )  # fmt: skip


def _label(shape: tuple[int, ...], causal: bool) -> str:
    return ", ".join(map(str, shape)) + (" causal" if causal else "")


def _flops(shape: tuple[int, ...], causal: bool) -> float:
    batch, heads, length, dim = shape
    return 4 * batch * heads * length * length * dim / (2 if causal else 1)


def forward(library: Library, shapes: str) -> Iterator[Contest]:
    for shape, causal in product(SHAPES[shapes], (False, True)):
        q, k = random(*shape), random(*shape)
        yield _forward(library, q, k, causal, _label(shape, causal), _flops(shape, causal), "TFLOP/s")


def backward(library: Library, shapes: str) -> Iterator[Contest]:
    for shape, causal in product(SHAPES[shapes], (False, True)):
        yield _backward(library, shape, causal)


def decoding(library: Library, shapes: str) -> Iterator[Contest]:
    for batch, keys in DECODE_SHAPES[shapes]:
        q, k = random(batch, 32, 1, 128), random(batch, 8, keys, 128)
        yield _forward(library, q, k, False, f"batch {batch}, {keys} keys", 2 * k.nbytes, "GB/s")
