"""Trains a small transformer with PyTorch's attention and with kernelmill's, and compares the losses.

kernelmill build library.yaml --out build && python train.py build
"""

import argparse
import sys
from collections.abc import Callable

import torch
from torch import Tensor, nn

import kernelmill.torch

VOCABULARY, HEAD_DIM = 64, 64
Attention = Callable[..., Tensor]


class Block(nn.Module):
    def __init__(self, width: int, attention: Attention) -> None:
        super().__init__()
        self.attention = attention
        self.qkv = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(x).unflatten(-1, (3, -1, HEAD_DIM)).permute(2, 0, 3, 1, 4)
        x = x + self.merge(self.attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2))
        return x + self.mlp(x)


class Transformer(nn.Module):
    def __init__(self, width: int, layers: int, length: int, attention: Attention) -> None:
        super().__init__()
        self.tokens = nn.Embedding(VOCABULARY, width)
        self.places = nn.Parameter(torch.randn(length, width))
        blocks = (Block(width, attention) for _ in range(layers))
        self.layers = nn.Sequential(*blocks, nn.LayerNorm(width), nn.Linear(width, VOCABULARY))

    def forward(self, tokens: Tensor) -> Tensor:
        return self.layers(self.tokens(tokens) + self.places)


def sequences(batch: int, length: int) -> Tensor:
    """Each draws on four tokens of its own, so only attention can bring the loss below log(VOCABULARY)."""
    return torch.randint(VOCABULARY, (batch, 4)).gather(1, torch.randint(4, (batch, length + 1)))


def train(attention: Attention, options: argparse.Namespace) -> list[float]:
    torch.manual_seed(0)
    model = Transformer(options.heads * HEAD_DIM, options.layers, options.length, attention).to(
        options.device
    )
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-3)
    losses = []
    for _ in range(options.steps):
        tokens = sequences(options.batch, options.length).to(options.device)
        with torch.autocast(options.device, torch.bfloat16):
            loss = nn.functional.cross_entropy(model(tokens[:, :-1]).flatten(0, 1), tokens[:, 1:].flatten())
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.item())
    return losses


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", help="the --out folder of the build")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    sizes = {"steps": (100, 4), "batch": (16, 1), "length": (256, 32), "heads": (4, 1), "layers": (2, 1)}
    for name, (on_gpu, emulated) in sizes.items():
        parser.add_argument(f"--{name}", type=int, help=f"default: {on_gpu} on a GPU, {emulated} on the CPU")
    options = parser.parse_args()
    for name, defaults in sizes.items():
        setattr(options, name, getattr(options, name) or defaults[options.device == "cpu"])

    kernelmill.torch.use(options.library)
    theirs = train(nn.functional.scaled_dot_product_attention, options)
    ours = train(kernelmill.torch.scaled_dot_product_attention, options)

    print("step  PyTorch  kernelmill")
    for step in sorted({*range(0, options.steps, max(1, options.steps // 10)), options.steps - 1}):
        print(f"{step:4}  {theirs[step]:7.4f}  {ours[step]:10.4f}")
    gap = (torch.tensor(ours) / torch.tensor(theirs) - 1).abs().max().item()
    print(f"largest gap: {gap:.3%}")
    return 0 if gap < 0.01 else 1


if __name__ == "__main__":
    sys.exit(main())
