"""The calls of an inference server: uneven batches, pages, prompts among decoding requests, an fp8 cache."""

from dataclasses import replace

import numpy as np
import pytest
from operators.attention.calls import Attention
from operators.harness import AMD, GPU, NVIDIA, on

RDNA = "emu-gfx1100"

# With a table as wide as a server's, the keys are shared out by their real lengths.
SERVED = {"mask": "b", "page_size": 16, "spare_pages": 10_000, "sinks": True}
UNEVEN = Attention((1,) * 5, (30, 1100, 0, 1, 300), heads=(4, 1), **SERVED)
CHUNK = Attention((20, 20), (1300, 77), heads=(7, 1), **SERVED)
MIXED = replace(UNEVEN, queries=(1, 50, 1, 0, 2), group=True, strays=(3, 9))
PROMPT = Attention((300, 300), (470, 333), heads=(4, 2), mask="b", page_size=16)

# Each with the kernel that it should take.
CALLS = {
    "uneven": (UNEVEN, "splitkv"),
    "uneven-unpaged": (replace(UNEVEN, page_size=0, slots=(5000,) * 5), "splitkv"),
    "uneven-window": (replace(UNEVEN, mask="b:700,0", leftpad=(3, 21, 0, 1, 290), page_size=48), "splitkv"),
    "uneven-group": (replace(MIXED, queries=(1, 3, 1, 0, 2)), "splitkv"),
    "more-sequences-than-lanes": (replace(UNEVEN, queries=(1,) * 70, keys=(*range(68), 600, 9)), "splitkv"),
    "one-page-each": (replace(UNEVEN, page_size=5001, spare_pages=0, mask="b:700,0"), "splitkv"),
    "narrow-table": (replace(UNEVEN, spare_pages=0), "splitkv"),
    "chunk": (CHUNK, "tall"),
    "chunk-unpaged": (replace(CHUNK, page_size=0, mask="b:900,0"), "tall"),
    "chunk-window": (replace(CHUNK, mask="b:900,0", page_size=96, dims=(56, 40)), "tall"),
    "chunk-one-page-each": (replace(CHUNK, page_size=1301, spare_pages=0, leftpad=(5, 70)), "tall"),
    "chunk-in-parts": (replace(CHUNK, num_splits=3, chunk=600), "tall"),
    "chunks-of-two-tiles": (replace(CHUNK, queries=(30, 30, 30), keys=(30, 900, 500)), "tall"),
    "mixed": (MIXED, "tall"),
    "mixed-longest-unknown": (replace(MIXED, longest=False), "tall"),
    "mixed-in-parts": (replace(MIXED, num_splits=2), "tall"),
    "prompt": (PROMPT, "prefill"),
    "prompt-window": (replace(PROMPT, mask="b:100,0", page_size=64, leftpad=(90, 0)), "prefill"),
    "prompt-one-page-each": (replace(PROMPT, page_size=471, mask="b:100,0"), "prefill"),
    "fp8": (replace(UNEVEN, fp8_cache=True, heads=(8, 2)), "splitkv"),
    "fp8-chunk": (replace(CHUNK, fp8_cache=True, heads=(4, 2)), "tall"),
}
# Other instances, which would take the emulators too long to compile.
WIDER = {
    "fp8-d128": (replace(UNEVEN, fp8_cache=True, dtype="bf16", dims=(128, 128), heads=(26, 2)), "splitkv"),
    "fp8-short-pages": (
        replace(UNEVEN, fp8_cache=True, queries=(1,) * 20, keys=tuple(range(1, 60, 3))),
        "splitkv",
    ),
    "fp8-d48-window": (
        replace(UNEVEN, fp8_cache=True, dims=(48, 32), mask="b:5,0", leftpad=(27, 21, 0, 0, 290)),
        "splitkv",
    ),
    "fp8-d256": (replace(MIXED, queries=(1,) * 5, fp8_cache=True, dims=(208, 256), softcap=0.7), "splitkv"),
    "fp8-unpaged": (replace(UNEVEN, fp8_cache=True, page_size=0, mask="b:700,0", bias="alibi"), "splitkv"),
    "mixed-d128": (replace(MIXED, queries=(1, 150, 1, 0, 2), dtype="bf16", dims=(128, 128)), "tall"),
    "mixed-unpaged": (replace(MIXED, page_size=0, bias="alibi"), "tall"),
    "chunk-d96": (replace(CHUNK, dims=(96, 80)), "tall"),
    "chunk-d192": (replace(CHUNK, dims=(192, 128)), "tall"),
    "chunk-d256": (replace(CHUNK, dims=(256, 256), softcap=0.7), "tall"),
    "prompt-d128": (replace(PROMPT, dtype="bf16", dims=(128, 128), group=True, strays=(3, 9)), "prefill"),
    "prompt-d256": (replace(PROMPT, dims=(256, 256), page_size=32), "prefill"),
}
# On RDNA, the warps of this one share out V's columns.
COLUMNS = {"columns": (replace(UNEVEN, dims=(200, 256)), "splitkv")}
# The emulated device has 8 CUs, of which the prefill kernel fills half: splitting would gain too little.
NARROW = {"narrow-gain": (replace(CHUNK, queries=(128, 128), heads=(2, 2)), "prefill")}


def cases(calls):
    return [call.case("fwd", f"serving-{name}") for name, (call, _) in calls.items()]


def named(*names):
    return cases({name: CALLS[name] for name in names})


def kernel_of(instance):
    return next((name for name in ("splitkv", "tall") if name in instance), "prefill")


@pytest.mark.parametrize(
    ("target", "case"),
    on(cases(CALLS), AMD, GPU)
    + on(cases(NARROW), AMD)
    + on(named("mixed"), NVIDIA)
    + on(cases(WIDER), GPU)
    + on(cases(COLUMNS), RDNA),
)
def test_a_call_is_right_and_takes_its_kernel(bench, case):
    bench.verify(case)
    _, kernel = (CALLS | WIDER | COLUMNS | NARROW)[case.name.removeprefix("serving-")]
    assert kernel_of(bench.variants[case.key][0][0]) == kernel


@pytest.mark.parametrize(("target", "case"), on(named("prompt"), AMD))
def test_a_paged_prompts_cost_counts_the_blocks_of_every_query_head(bench, case):
    call = bench.library.fmha_fwd.prepare(**bench.trial(case).inputs)
    assert call.describe().facts["batch_heads"] == len(PROMPT.queries) * PROMPT.heads[0]


@pytest.mark.parametrize(("target", "case"), on(named("uneven", "mixed", "prompt"), AMD, GPU))
def test_wrong_pages_and_lengths_touch_nothing_outside_the_tensors(bench, case):
    trial = bench.trial(case)
    wrong = np.array([-(2**31), -7, 0, 5, 40, 1000, 2**30, 2**31 - 1])
    for name in {"block_table", "seqlen_k", "seqstart_q"} & trial.inputs.keys():
        trial.inputs[name][...] = np.random.default_rng(len(name)).choice(wrong, trial.inputs[name].shape)
    for instances in bench.variants[case.key]:
        assert trial.run(instances) == []
