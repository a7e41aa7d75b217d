"""A small transformer whose products, attention and inference norms all run in kernelmill."""

import torch
from torch import Tensor, nn

import kernelmill.torch as km

HEAD_DIM, VOCABULARY = 64, 256

Cache = tuple[Tensor, Tensor]  # keys and values, [batch, head, place, dim]


class Linear(nn.Linear):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return km.gemm(x.flatten(0, 1), self.weight.T).unflatten(0, x.shape[:2])


class AddNorm(nn.RMSNorm):
    def forward(self, x: Tensor, change: Tensor) -> tuple[Tensor, Tensor]:
        """The sum, and its norm, which inference rounds to int8."""
        if torch.is_grad_enabled():
            return x + change, super().forward(x + change)
        qy, scale, total = km.add_rmsnorm2d_rdquant(
            x.flatten(0, 1), change.flatten(0, 1), self.weight, save_x=True
        )
        return total.view_as(x), (qy * scale[:, None]).to(x.dtype).view_as(x)


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.before_attention, self.before_mlp = AddNorm(width), AddNorm(width)
        self.qkv, self.merge = Linear(width, 3 * width), Linear(width, width)
        self.mlp = nn.Sequential(Linear(width, 4 * width), nn.GELU(), Linear(4 * width, width))

    def forward(self, x: Tensor, change: Tensor, cache: Cache | None, place: int) -> tuple[Tensor, Tensor]:
        x, normed = self.before_attention(x, change)
        q, k, v = self.qkv(normed).unflatten(-1, (3, -1, HEAD_DIM)).permute(2, 0, 3, 1, 4)
        if cache:
            end = place + x.shape[1]
            cache[0][:, :, place:end], cache[1][:, :, place:end] = k, v
            k, v = (each[:, :, :end] for each in cache)
        attended = km.scaled_dot_product_attention(q, k, v, is_causal=place == 0)
        x, normed = self.before_mlp(x, self.merge(attended.transpose(1, 2).flatten(2)))
        return x, self.mlp(normed)


class Transformer(nn.Module):
    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.tokens, self.head = nn.Embedding(VOCABULARY, width), Linear(width, VOCABULARY)
        self.blocks = nn.ModuleList(Block(width) for _ in range(layers))

    def forward(self, tokens: Tensor, caches: list[Cache] | None = None, place: int = 0) -> Tensor:
        x = self.tokens(tokens)
        change = torch.zeros_like(x)
        for layer, block in enumerate(self.blocks):
            x, change = block(x, change, caches[layer] if caches else None, place)
        return self.head(x + change)

    def training_step(self, tokens: Tensor) -> Tensor:
        """Leaves the gradients without applying them, so every step is the same. Returns the loss."""
        self.zero_grad()
        loss = nn.functional.cross_entropy(self(tokens).flatten(0, 1).float(), tokens.roll(-1, 1).flatten())
        loss.backward()
        return loss.detach()

    @torch.no_grad()
    def decode(self, prompt: Tensor, steps: int) -> Tensor:
        """Returns the last step's logits."""
        (batch, length), weight = prompt.shape, self.tokens.weight
        shape = (batch, weight.shape[1] // HEAD_DIM, length + steps, HEAD_DIM)
        caches = [(weight.new_empty(shape), weight.new_empty(shape)) for _ in self.blocks]
        logits = self(prompt, caches)[:, -1:]
        for place in range(length, length + steps):
            logits = self(logits.argmax(-1), caches, place)
        return logits
