#!/usr/bin/env python3
"""What a PyTorch user waits for: builds on demand, eager calls, and a Llama model beside `sdpa`."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import click
import torch
from torch.nn.functional import scaled_dot_product_attention as theirs

import kernelmill.flash_attn
import kernelmill.torch

ours = kernelmill.torch.scaled_dot_product_attention

# Llama 3.2 1B, and one that an emulator can run.
LLAMA = {"hidden_size": 2048, "intermediate_size": 8192, "num_hidden_layers": 16, "num_attention_heads": 32}
LLAMA |= {"num_key_value_heads": 8, "vocab_size": 128256, "tie_word_embeddings": True}
TINY = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
TINY |= {"vocab_size": 64}


def wait(device: str) -> None:
    if device == "cuda":
        torch.cuda.synchronize()


def seconds(action: Callable[[], object], device: str) -> float:
    wait(device)
    start = time.perf_counter()
    action()
    wait(device)
    return time.perf_counter() - start


def in_turns(contenders: Mapping[str, Callable[[], float]], rounds: int) -> list[float]:
    """Each one's median, after a round that warms up."""
    results = [[measure() for measure in contenders.values()] for _ in range(rounds + 1)]
    return [statistics.median(column) for column in zip(*results[1:], strict=True)]


def row(name: str, figure: str, target: str, met: bool) -> None:
    click.echo(f"{name:<52}{figure:<40}{target:<10}{'' if met else 'missed'}")


def first_calls(device: str) -> dict[str, float]:
    """Each call is of a kind that none before it serves."""

    def tensor(rows: int, hdim: int, dtype: torch.dtype = torch.bfloat16) -> torch.Tensor:
        return torch.randn(1, 2, rows, hdim, device=device, dtype=dtype)

    x, wide, query = tensor(128, 64), tensor(128, 128, torch.float16), tensor(1, 64)
    learnt = tensor(128, 64).requires_grad_()
    (2 * learnt).sum().backward()  # autograd's own first use is not ours to count
    calls = {
        "first": lambda: ours(x, x, x),
        "causal": lambda: ours(x, x, x, is_causal=True),
        "fp16, head dim 128": lambda: ours(wide, wide, wide, is_causal=True),
        "decoding": lambda: ours(query, x, x),
    }
    found = {name: seconds(call, device) for name, call in calls.items()}
    return found | {"backward": seconds(ours(learnt, learnt, learnt).sum().backward, device)}


def builds(device: str) -> None:
    command = [sys.executable, __file__, "--device", device, "first-calls"]
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"KERNELMILL_CACHE": cache}
        cold, warm = (json.loads(subprocess.check_output(command, env=environment)) for _ in range(2))
    first = cold.pop("first")
    row("the first call ever", f"{first:.1f} s", "≤ 15 s", first <= 15)
    for name, taken in cold.items():
        row(f"a further miss: {name}", f"{taken:.1f} s", "≤ 3 s", taken <= 3)
    row("the first call of a later process", f"{warm['first']:.2f} s", "≤ 0.5 s", warm["first"] <= 0.5)


def eager_calls(device: str) -> None:
    # Few enough for the launch queue, so that the host never waits for the GPU.
    count, shape = (100, (1, 8, 128, 64)) if device == "cuda" else (2, (1, 1, 32, 32))

    def host_time(call: Callable[[], object]) -> float:
        wait(device)
        start = time.perf_counter()
        for _ in range(count):
            call()
        return 1e6 * (time.perf_counter() - start) / count

    def both_ways(attend: Any, *tensors: torch.Tensor) -> object:
        return torch.autograd.grad(attend(*tensors), tensors, tensors[0])

    for name, gradients in (("without gradients", False), ("with gradients", True)):
        qkv = [
            torch.randn(shape, device=device, dtype=torch.bfloat16, requires_grad=gradients) for _ in range(3)
        ]
        by_row = [each.detach().transpose(1, 2).requires_grad_(gradients) for each in qkv]
        pairs = {
            f"a call {name}": (partial(ours, *qkv), partial(theirs, *qkv)),
            "  as flash_attn_func": (
                partial(kernelmill.flash_attn.flash_attn_func, *by_row),
                partial(theirs, *qkv),
            ),
        }
        if gradients:
            pairs["  with its backward"] = (partial(both_ways, ours, *qkv), partial(both_ways, theirs, *qkv))
        for label, (own, other) in pairs.items():
            a, b = in_turns({"ours": partial(host_time, own), "theirs": partial(host_time, other)}, 15)
            row(label, f"{a:.1f} µs, PyTorch {b:.1f}: {a / b:.2f} ×", "≤ 2 ×", a <= 2 * b)


def llama(device: str) -> None:
    import transformers

    import kernelmill.transformers

    kernelmill.transformers.register()
    sizes, tokens, prompt, new = (LLAMA, 4096, 512, 32) if device == "cuda" else (TINY, 32, 20, 2)
    with torch.device(device):
        config = transformers.LlamaConfig(**sizes, pad_token_id=0, eos_token_id=None)
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
        text, prompts = torch.randint(1, 64, (1, tokens)), torch.randint(1, 64, (4, prompt))
        padded = (torch.arange(prompt) >= torch.arange(4)[:, None] * prompt // 5).long()

    def generate(rows: int) -> None:
        model.eval().generate(
            prompts[:rows], attention_mask=padded[:rows], max_new_tokens=new, do_sample=False
        )

    def train() -> None:
        model.train()(text, labels=text, use_cache=False).loss.backward()
        model.zero_grad()

    def timed(implementation: str, action: Callable[[], None]) -> float:
        model.set_attn_implementation(implementation)
        return 1e3 * seconds(action, device)

    actions = {f"generate, {new} tokens after {prompt}": partial(generate, 1)}
    actions |= {
        "  four left-padded prompts": partial(generate, 4),
        f"a training step at {tokens} tokens": train,
    }
    for name, action in actions.items():
        a, b = in_turns({each: partial(timed, each, action) for each in ("kernelmill", "sdpa")}, 5)
        row(name, f"{a:.1f} ms, sdpa {b:.1f}: {b / a:.2f} ×", "≥ 1.0 ×", b >= a)


PARTS = {"builds": builds, "eager": eager_calls, "llama": llama}


@click.command(help=__doc__)
@click.option(
    "--device", default="cuda", help="`cpu` tries the script on an emulator, whose times mean nothing."
)
@click.argument("parts", nargs=-1, type=click.Choice([*PARTS, "first-calls"]))
def main(device: str, parts: tuple[str, ...]) -> None:
    if "first-calls" in parts:
        click.echo(json.dumps(first_calls(device)))
        return
    click.echo(
        f"{torch.cuda.get_device_name() if device == 'cuda' else 'emulator'}, PyTorch {torch.__version__}"
    )
    for part in parts or PARTS:
        PARTS[part](device)


if __name__ == "__main__":
    main()
