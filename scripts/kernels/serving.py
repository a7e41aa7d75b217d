"""A server's batch: its queries and its cache on the GPU, and the calls that attend to them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any

import click
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from kernelmill.library.calls import PreparedCall
from kernelmill.library.loader import Library

from .contest import random, relative_error


@dataclass(frozen=True)
class Batch:
    queries: tuple[int, ...]
    keys: tuple[int, ...]
    heads: tuple[int, int]
    page_size: int  # 0 for a contiguous cache
    dim: int

    def __str__(self) -> str:
        keys = str(self.keys[0]) if len(set(self.keys)) == 1 else f"{min(self.keys)} to {max(self.keys)}"
        heads = "/".join(map(str, self.heads))
        return f"{len(self.keys)}, {heads}, {self.queries[0]}, {keys}, {self.page_size}, d{self.dim}"


def _integers(values: Any) -> torch.Tensor:
    return torch.tensor(list(values), device="cuda", dtype=torch.int32)


def _flash(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> torch.Tensor:
    """FlashAttention-2 as PyTorch holds it, whose causal mask starts at the bottom right."""
    result: torch.Tensor = torch.ops.aten._flash_attention_forward(
        q, k, v, None, None, q.shape[1], k.shape[1], 0.0, q.shape[1] > 1, False
    )[0]
    return result


def _cudnn(*tensors: torch.Tensor) -> torch.Tensor:
    q, k, v = (each.transpose(1, 2) for each in tensors)
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        return torch.nn.functional.scaled_dot_product_attention(q, k, v, enable_gqa=True)


class Cache:
    """Tensors lie as [batch, seq, head, dim], and pages are in random order."""

    def __init__(self, batch: Batch, fp8: bool = False) -> None:
        self.batch, self.group_mode = batch, len(set(batch.queries)) > 1
        count, page = len(batch.keys), batch.page_size or 1
        self.q = random(sum(batch.queries), batch.heads[0], batch.dim)
        self.k, self.v = (
            random(count, -(-max(batch.keys) // page) * page, batch.heads[1], batch.dim) for _ in "kv"
        )
        self.scales = {}
        if fp8:
            self.k, self.v = self.k.to(torch.float8_e4m3fn), self.v.to(torch.float8_e4m3fn)
            self.scales = {
                name: 0.5 + torch.rand(batch.heads[1], device="cuda") for name in ("k_scale", "v_scale")
            }

    def peers(self) -> dict[str, Callable[[], object]]:
        """For even lengths. cuDNN's causal mask starts at the top left, so it takes single queries only."""
        keys = self.batch.keys[0]
        tensors = self.q.unflatten(0, (len(self.k), -1)), self.k[:, :keys], self.v[:, :keys]
        peers = {"cuDNN": _cudnn, "FA2": _flash} if self.batch.queries[0] == 1 else {"FA2": _flash}
        return {name: partial(peer, *tensors) for name, peer in peers.items()}

    def arguments(self, plain: bool = False) -> dict[str, Any]:
        """A `plain` call has neither pages nor lengths."""
        batch, k, v = self.batch, self.k, self.v
        made: dict[str, Any] = {"mask": "b", **self.scales}
        if self.group_mode:
            made |= {
                "seqstart_q": _integers(accumulate(batch.queries, initial=0)),
                "max_seqlen_q": max(batch.queries),
            }
        if plain:
            k, v = k[:, : batch.keys[0]], v[:, : batch.keys[0]]
        else:
            made["seqlen_k"] = _integers(batch.keys)
        if batch.page_size and not plain:
            order = torch.randperm(k.shape[0] * k.shape[1] // batch.page_size, device="cuda")
            made["block_table"] = order.argsort().int().view(len(k), -1)
            k, v = (
                each.view(torch.uint8)
                .view(len(order), batch.page_size, batch.heads[1], -1)[order]
                .view(each.dtype)
                for each in (k, v)
            )
        q = self.q.unflatten(0, (1 if self.group_mode else len(batch.keys), -1))
        return made | {name: each.transpose(1, 2) for name, each in (("q", q), ("k", k), ("v", v))}

    def checked_call(self, library: Library, plain: bool = False) -> Callable[[], object]:
        call: PreparedCall = library.fmha_fwd.prepare(**self.arguments(plain))
        call.result[0].fill_(torch.nan)
        call.run()
        error = relative_error(call.result[0].transpose(1, 2).flatten(0, 1), self.expected())
        if not error <= 0.01:
            raise click.ClickException(f"{self.batch} has a relative error of {error:.3g}")
        return call.run

    def appending_call(self, library: Library) -> Callable[[], object]:
        """Rotates the queries and a new key for each sequence, appends that key, and then attends."""
        arguments, batch = self.arguments(), self.batch
        k, v = (random(len(batch.keys), 1, batch.heads[1], batch.dim).transpose(1, 2) for _ in "kv")
        angles = torch.rand(max(batch.keys), batch.dim // 2, device="cuda") * 6
        append = library.fmha_fwd_appendkv.prepare(
            arguments["k"], arguments["v"], k, v, arguments["seqlen_k"] - 1, arguments["q"],
            angles.cos().bfloat16(), angles.sin().bfloat16(), block_table=arguments["block_table"],
        )  # fmt: skip
        q, lengths = append.result
        attend = library.fmha_fwd.prepare(**arguments | {"q": q, "seqlen_k": lengths})
        return lambda: (append.run(), attend.run())

    def expected(self) -> torch.Tensor:
        rows = []
        for q, k, v, keys in zip(
            self.q.split(self.batch.queries), self.k, self.v, self.batch.keys, strict=True
        ):
            k, v = k[:keys], v[:keys]
            if self.scales:
                k, v = (
                    (each.float() * scale[:, None]).half()
                    for each, scale in zip((k, v), self.scales.values(), strict=True)
                )
            rows.append(_flash(q[None].to(k.dtype), k[None], v[None])[0])
        return torch.cat(rows)
