"""Every operator on every target: it has defaults, it builds, and it runs on the target's emulator."""

import csv
from functools import cache

import pytest
from warp.catalogue import GPUS, compiler_for, entries_of

from operators.append.test_append import assert_right
from operators.attention.calls import Attention
from operators.contraction.cases import packed
from operators.gemm.cases import OPERANDS, Gemm
from operators.harness import Case, on
from operators.norm.cases import Norm
from operators.planning import operator_space, shipped_config

ATTENTION = Attention((70,), (139,), heads=(2, 1), mask="b")
SAMPLE = [
    ATTENTION.case("fwd", "sample-forward"),
    Attention((1,), (139,), heads=(2, 1), num_splits=2).case("fwd", "sample-decode"),
    ATTENTION.case("bwd", "sample-backward"),
    Norm(3, 1000).case("sample-norm"),
    Gemm(72, 136, 200, "bf16", b_layout="row").case("sample"),
    packed(2, 130, 72, 40, 56, "bf16").case("sample"),
]


def rotated_keys(buffers, _):
    shapes = dict.fromkeys(["k_cache", "v_cache"], (2, 2, 12, 24)) | dict.fromkeys("qkv", (2, 2, 3, 24))
    shapes |= dict.fromkeys(["rotary_cos", "rotary_sin"], (12, 8))
    inputs = {name: buffers.random(name, shape, "bf16") for name, shape in shapes.items()}
    return inputs | {"cache_seqlens": buffers.constant("cache_seqlens", [9, 0], "int32")}


APPEND = Case("sample-append", "fmha_fwd_appendkv", rotated_keys)
EMULATORS = [f"emu-{name}" for name in GPUS]
ONE_OF_EACH_KERNEL = (
    "dtype == 'bf16' and hdim == 128 and quant == 'int8' and vector == 8 and b_layout == 'col'"
)
# One target of each matrix unit also builds the instances for unaligned calls.
WITH_FALLBACKS = ("gfx942", "gfx1100", "sm_90a")


def test_the_sample_has_every_operator():
    assert {case.operator for case in [*SAMPLE, APPEND]} == set(shipped_config("full").operators)


@pytest.mark.parametrize(("target", "case"), on(SAMPLE, *EMULATORS))
def test_every_operator_runs_on_every_emulator(bench, case):
    bench.verify(case)


@pytest.mark.parametrize(("target", "case"), on([APPEND], *EMULATORS))
def test_the_operator_that_works_in_place_runs_on_every_emulator(bench, case):
    trial = bench.trial(case)
    assert_right(trial.operator, trial.inputs)


@pytest.mark.parametrize("gpu", GPUS)
def test_every_kernel_builds_for_every_target(build_library, gpu):
    compiler_for(GPUS[gpu])
    only = ONE_OF_EACH_KERNEL + ("" if gpu in WITH_FALLBACKS else " and not unaligned")
    with (build_library("quickstart", gpu, only) / "manifest.csv").open(newline="") as file:
        built = {row["kernel"] for row in csv.DictReader(file) if int(row["code_bytes"]) > 0}
    assert built == {
        name for each in shipped_config("full").operators.values() for name in each.blueprint.kernels
    }


@cache
def traits_with_a_default(gpu):
    """An emulator has its GPU's portable defaults, and none of the pipelines that could hide a gap."""
    spaces = (operator_space("full", name, f"emu-{gpu}", None) for name in shipped_config("full").operators)
    instances = (each for space in spaces for each in space.instances)
    return {(each.kernel.name, *each.values[: len(each.kernel.traits)]) for each in instances}


@pytest.mark.parametrize("gpu", GPUS)
def test_every_trait_combination_has_a_default(gpu):
    pairs = {operands for _, operands in entries_of(GPUS[gpu])}
    wanted = {
        (kernel, dtype, *rest)
        for other in GPUS
        for kernel, dtype, *rest in traits_with_a_default(other)
        if kernel != "gemm" or OPERANDS.get(dtype, (dtype, dtype)) in pairs
    }
    if GPUS[gpu].lds_bytes <= 2**16:  # too little for the tall kernel at this head dim: others serve
        wanted = {row for row in wanted if not (row[0] == "fmha_fwd_tall" and row[2] == 256)}
    assert traits_with_a_default(gpu) == wanted
