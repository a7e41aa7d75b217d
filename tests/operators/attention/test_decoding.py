"""fmha_fwd's decoding route, split-KV and combine, against the float64 reference."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from operators.attention.calls import Attention
from operators.attention.cases import DECODE
from operators.harness import AMD, GPU, NVIDIA, on

STEP = Attention((1, 1, 1), (500, 0, 37), heads=(8, 2))


def block_a_row(inputs):
    inputs["bias"][..., 0, :] = -np.inf


KNOWN_FAULTS = {
    **{f"sequence-without-keys-{splits}-splits": replace(STEP, num_splits=splits) for splits in (None, 1, 4)},
    "more-splits-than-tiles": replace(STEP, num_splits=128),
    "packed-rows-past-one-tile": Attention((3,), (200,), heads=(14, 2), mask="b"),
    "split-long-query": Attention((70,), (300,), mask="b", num_splits=3),
    "window-within-one-split": Attention((2, 2), (700, 90), heads=(4, 1), mask="b:20,0", num_splits=8),
    "bias-row-of-minus-infinity": Attention((2,), (200,), bias="elementwise", num_splits=2, edit=block_a_row),
    **{f"pages-of-{size}": replace(STEP, page_size=size) for size in (1, 16, 100, 512)},
    "paged-long-query": Attention((150, 150), (260, 31), mask="b", page_size=16),
    "negative-scale": replace(STEP, scale=-0.3),
}
FAULTS = [call.case("fwd", f"decode-{name}") for name, call in KNOWN_FAULTS.items()]

CHOICES = [
    Attention((2, 2), (430, 77), heads=(6, 2), dims=(dim, dim), mask="b", num_splits=2).case(
        "fwd", f"decode-choices-d{dim}", every_choice=True
    )
    for dim in (64, 128)
] + [
    Attention((9, 9), (430, 77), heads=(6, 2), mask="b", num_splits=2).case(
        "fwd", "tall-choices", every_choice=True
    )
]
PIPELINES = [
    Attention((3, 1, 2), (40, 900, 333), group=True, heads=(8, 2), dims=dims, bias=bias, mask="b").case(
        "fwd", f"decode-pipelines-d{dims[0]}"
    )
    for dims, bias in (((128, 128), "none"), ((200, 256), "alibi"))
]
LONG = [
    Attention(
        (1,) * 16, tuple(range(4096, 0, -257)), heads=(32, 8), dims=(128, 128), dtype="bf16", page_size=size
    ).case("fwd", f"decode-long-{'paged' if size else 'contiguous'}")
    for size in (0, 64)
]


def verify_decoding(bench, case):
    bench.verify(case)
    kernel = "tall" if "tall" in case.name else "splitkv"
    assert all(kernel in variant[0] for variant in bench.variants[case.key])


@pytest.mark.parametrize(
    ("target", "case"),
    on(DECODE, AMD)
    + on(DECODE[:4], NVIDIA)
    + on(DECODE[:4], GPU, marks=[pytest.mark.sanitize])
    + on(DECODE[4:], GPU),
)
def test_every_pair_of_trait_values(bench, case):
    verify_decoding(bench, case)


@pytest.mark.parametrize(("target", "case"), on(FAULTS, AMD, GPU))
def test_inputs_that_broke_other_libraries(bench, case):
    bench.verify(case)


@pytest.mark.parametrize(("target", "case"), on(CHOICES, AMD, GPU))
def test_every_choice_value(bench, case):
    verify_decoding(bench, case)


@pytest.mark.parametrize(("target", "case"), on(CHOICES[:1], AMD))
def test_the_splits_fill_the_blocks_that_the_device_holds(bench, case):
    compute_units, lds_bytes_per_cu, waves_per_cu = 8, 65536, 32
    with (bench.library.folder / "manifest.csv").open() as file:
        built = {row["name"]: row for row in csv.DictReader(file)}
    q, k = np.zeros((1, 1, 1, 64), np.float16), np.zeros((1, 1, 16384, 64), np.float16)
    chosen, two = (bench.library.fmha_fwd.prepare(q, k, k, mask="b", num_splits=n) for n in (None, 2))
    splits, held = [], []
    for instances in bench.variants[case.key]:
        used = built[instances[0]]
        splits.append(2 * chosen.workspace_size(instances) / two.workspace_size(instances))
        held.append(min(lds_bytes_per_cu // int(used["lds_bytes"]), waves_per_cu // int(used["warps"])))
    assert splits == [compute_units * blocks for blocks in held]
    assert len(set(held)) > 1


@pytest.mark.parametrize(("target", "case"), on(PIPELINES, GPU, marks=[pytest.mark.sanitize]))
def test_every_pipeline(bench, case):
    verify_decoding(bench, case)


@pytest.mark.parametrize(("target", "case"), on(LONG, GPU))
def test_long_caches(bench, case):
    verify_decoding(bench, case)
