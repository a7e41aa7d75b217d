"""The attention calls of real models, in training and prefill, and PyTorch's kernels for them."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

BACK_ENDS = {"cudnn": SDPBackend.CUDNN_ATTENTION, "flash": SDPBackend.FLASH_ATTENTION}


class Recorded(NamedTuple):
    """Microseconds on an H100 80GB HBM3 in one run: FlashAttention-3, and the faster of PyTorch's kernels."""

    flash3: float
    pytorch: float


@dataclass(frozen=True)
class Call:
    name: str
    batch: int
    heads: int
    key_heads: int
    length: int
    dim: int
    causal: bool = False
    forward: Recorded | None = None
    backward: Recorded | None = None
    value_dim: int = 0
    dropout: float = 0.0
    bias: str = ""  # "padding" or "full"
    documents: tuple[int, ...] = ()
    deterministic: bool = False

    def __str__(self) -> str:
        sizes = f"{self.batch}, {self.heads}/{self.key_heads}, {self.length}, {self.dim}"
        return f"{self.name}: {sizes}{' causal' * self.causal}"


R = Recorded
DOCUMENTS = (8192, 2900, 1500, 1200, 700, *[86] * 22)
TABLE = [
    Call("Llama", 2, 32, 8, 8192, 128, True, R(1494, 1733), R(4636, 5248)),
    Call("Llama, deterministic", 2, 32, 8, 8192, 128, True, None, R(5617, 5246), deterministic=True),
    Call("multi-query", 1, 32, 1, 4096, 128, True, R(206, 262), R(670, 827)),
    Call("Qwen", 1, 28, 4, 2048, 128, True, R(57, 79), R(214, 270)),
    Call("Phi-3", 4, 32, 32, 4096, 96, True, R(780, 900), R(2415, 2731)),
    Call("SigLIP", 32, 16, 16, 729, 72, False, R(281, 294), R(902, 948)),
    Call("DeepSeek", 1, 32, 32, 8192, 192, True, R(923, 1144), R(3746, 3717), value_dim=128),
    Call("Gemma", 2, 16, 8, 4096, 256, True, R(382, 466), R(1788, 1970)),
    Call("ViT", 128, 12, 12, 197, 64, False, R(141, 96), R(490, 349)),
    Call("GPT-2, dropout", 16, 12, 12, 1024, 64, True, dropout=0.1),
    Call("BERT, padding mask", 32, 12, 12, 512, 64, bias="padding"),
    Call("a full bias", 4, 16, 16, 2048, 128, bias="full"),
    Call("packed documents", 1, 32, 8, 16384, 128, True, R(991, 2087), R(3821, 6771), documents=DOCUMENTS),
    Call("plain", 16, 16, 16, 1024, 128, False, R(226, 239), R(761, 834)),
    Call("plain", 16, 16, 16, 1024, 128, True, R(158, 161), R(559, 607)),
    Call("plain", 4, 16, 16, 4096, 128, False, R(763, 835), R(2286, 2511)),
    Call("plain", 4, 16, 16, 4096, 128, True, R(410, 482), R(1280, 1486)),
    Call("plain", 1, 16, 16, 16384, 128, False, R(2909, 3258), R(8317, 9308)),
    Call("plain", 1, 16, 16, 16384, 128, True, R(1474, 1761), R(4232, 4799)),
    Call("plain", 4, 8, 8, 4096, 256, False, R(704, 775), R(3037, 3589)),
    Call("plain", 4, 8, 8, 4096, 256, True, R(391, 469), R(1636, 1909)),
]


def drawn(seed: int) -> Iterator[Call]:
    """The table's kinds of call, at other lengths, batches and head counts."""
    draw = random.Random(seed)
    for call in (each for each in TABLE if not each.deterministic):
        documents = tuple(int(length * draw.uniform(0.5, 1.5)) for length in call.documents)
        length = sum(documents) or int(call.length * draw.uniform(0.5, 1.5))
        key_heads = max(1, round(call.key_heads * draw.uniform(0.5, 1.5)))
        yield replace(
            call,
            batch=1 if documents else max(1, round(call.batch * draw.uniform(0.5, 1.5))),
            heads=key_heads * call.heads // call.key_heads,
            key_heads=key_heads,
            length=length // 8 * 8 if call.bias else length,
            documents=documents,
            forward=None,
            backward=None,
        )


class Tensors:
    """A call's inputs, which lie as [batch, seq, head, dim], and kernelmill's options for it."""

    def __init__(self, call: Call) -> None:
        def made(heads: int, dim: int) -> torch.Tensor:
            shape = (call.batch, call.length, heads, dim)
            return torch.randn(shape, device="cuda", dtype=torch.bfloat16).transpose(1, 2)

        value_dim, self.call = call.value_dim or call.dim, call
        self.q, self.k = made(call.heads, call.dim), made(call.key_heads, call.dim)
        self.v, self.do = made(call.key_heads, value_dim), made(call.heads, value_dim)
        self.options: dict[str, Any] = {"mask": "t" if call.causal else "0", "bias": self._bias()}
        if call.documents:
            starts = torch.tensor([0, *accumulate(call.documents)], device="cuda", dtype=torch.int32)
            longest = max(call.documents)
            self.options.update(
                seqstart_q=starts, seqstart_k=starts, max_seqlen_q=longest, max_seqlen_k=longest
            )

    def _bias(self) -> torch.Tensor | None:
        call = self.call
        if call.bias == "padding":
            kept = torch.randint(call.length // 4, call.length, (call.batch, 1, 1, 1), device="cuda")
            return torch.where(torch.arange(call.length, device="cuda") < kept, 0, -torch.inf).to(
                self.q.dtype
            )
        return self.q.new_empty(1, call.heads, call.length, call.length).normal_() if call.bias else None

    def peers(self, dropout: float) -> dict[str, Callable[..., torch.Tensor]]:
        """PyTorch's kernels that take the call, as functions of q, k and v."""
        if self.call.documents:
            return {"flash": self._packed}
        usable = ["cudnn"] if self.call.bias or self.call.value_dim else BACK_ENDS
        return {name: partial(self._attend, name, dropout) for name in usable}

    def _attend(self, name: str, dropout: float, *qkv: torch.Tensor) -> torch.Tensor:
        call = self.call
        with sdpa_kernel(BACK_ENDS[name]):
            return torch.nn.functional.scaled_dot_product_attention(
                *qkv, self.options["bias"], dropout, call.causal, enable_gqa=call.heads != call.key_heads
            )

    def _packed(self, *qkv: torch.Tensor) -> torch.Tensor:
        starts, longest = self.options["seqstart_q"], self.options["max_seqlen_q"]
        rows = [tensor.squeeze(0).transpose(0, 1) for tensor in qkv]
        results = torch.ops.aten._flash_attention_forward(
            *rows, starts, starts, longest, longest, 0.0, True, False
        )
        return results[0].transpose(0, 1).unsqueeze(0)
