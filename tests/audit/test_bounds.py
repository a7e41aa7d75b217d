"""The instances that dispatch picks with no tuning table keep the hot loops that docs/amd.md promises."""

import re
from dataclasses import asdict
from functools import cache

import pytest
from warp.catalogue import GPUS, compile_for

from kernelmill.audit.counts import count
from kernelmill.build.compilers.flags import device_flags
from kernelmill.render.instances import instance_source
from kernelmill.space.config.load import load_config
from kernelmill.space.library import enumerate_library
from kernelmill.space.model import Call
from kernelmill.space.serving.dispatch import build_table

BOUNDS = {
    ("gfx942", "fmha_fwd"): {"valu": 100, "salu": 20, "waits": 10, "lds": 80},
    ("gfx942", "fmha_bwd"): {"valu": 120, "salu": 25, "lds": 90, "atomics": 1640},
    ("gfx950", "fmha_fwd"): {"valu": 76, "salu": 20},
    ("gfx950", "fmha_bwd"): {"valu": 100, "atomics": 1640},
    ("gfx942", "gemm"): {"valu": 4, "salu": 16, "lds": 64, "loads": 16},
    ("gfx950", "gemm"): {"valu": 4, "salu": 16, "loads": 32},
}
CYCLES = {"gfx942": 1024, "gfx950": 512}
LEAST_WAVES = {"fmha_fwd": 2, "gemm": 2}

LARGE = {"seqlen_q": 4096, "seqlen_k": 4096, "batch_heads": 64, "hdim_q": 128, "hdim_v": 128, "ragged_k": 0}
RAGGED = LARGE | {"seqlen_q": 4001, "seqlen_k": 4001, "ragged_k": 1}
# Traits, facts, and by what factor the call may exceed the bounds.
ATTENTION = {
    "plain": ({"dtype": "bf16", "hdim": 128}, LARGE, 1),
    "causal-group": ({"dtype": "fp16", "hdim": 128, "mask": True, "mode": "group"}, RAGGED, 1.25),
    "causal-d64": ({"dtype": "bf16", "hdim": 64, "mask": True}, RAGGED | {"hdim_q": 64, "hdim_v": 64}, 2),
}
SQUARE = {"m": 4096, "n": 4096, "k": 4096, "columns": 4096, "outputs": 4096**2}
GEMM = {
    name: ({"dtype": dtype, "b_layout": "col"}, SQUARE, 1)
    for name, dtype in (("plain", "bf16"), ("fp8", "fp8"), ("int8", "int8"))
}
CALLS = {"fmha_fwd": ATTENTION, "fmha_bwd": ATTENTION, "gemm": GEMM}


def picked(config, operator, gpu, traits, facts):
    """The call's main instance. Other traits are off, and other facts are the kindest."""
    only = " and ".join(
        [
            f"operator == '{operator}'",
            *(f"{name} == {traits[name]!r}" for name in ("dtype", "hdim") if name in traits),
        ]
    )
    space = enumerate_library(config_named(config), [gpu], only).operators[operator, gpu]
    blueprint = space.blueprint
    traits = {axis.name: axis.values[0] for axis in blueprint.keyed} | traits
    facts = {name: max(fact.values or [1]) for name, fact in blueprint.facts.items()} | facts
    (instance,) = (each for each in build_table(space).select(Call(traits, facts)) if "pipeline" in each.axes)
    return instance, blueprint.include_dirs


config_named = cache(load_config)


@pytest.mark.parametrize(
    ("gpu", "operator", "call"), [(*key, call) for key in BOUNDS for call in CALLS[key[1]]]
)
def test_the_hot_loop_is_within_its_bounds(gpu, operator, call, tmp_path):
    traits, facts, slack = CALLS[operator][call]
    instance, folders = picked("full", operator, gpu, traits, facts)
    source, listing, target = tmp_path / "instance.hip", tmp_path / "instance.s", GPUS[gpu]
    source.write_text(instance_source(instance))
    compile_for(target, source, listing, [*device_flags(target), "-S", *(f"-I{each}" for each in folders)])
    assembly = listing.read_text()
    counts = asdict(count(assembly, target))
    assert {
        name: counts[name] for name, bound in BOUNDS[gpu, operator].items() if counts[name] > bound * slack
    } == {}
    rate = 2 if traits["dtype"] in ("fp8", "int8") else 1
    assert (counts["cycles"], counts["conflicts"]) == (CYCLES[gpu] / rate, 1)
    assert counts["atomic_lines"] <= 4

    def reported(name):
        return int(re.search(rf"{name}:\s+(\d+)", assembly)[1])

    assert reported("; Occupancy") >= LEAST_WAVES.get(operator, 1)
    assert reported("; ScratchSize") == reported("vgpr_spill_count") == 0


@pytest.mark.parametrize(
    ("operator", "pipeline"), [("fmha_fwd", "pingpong"), ("fmha_bwd", "resident"), ("gemm", "buffered")]
)
@pytest.mark.parametrize(("config", "gpu"), [("compact", "gfx942"), ("full", "gfx90a")])
def test_compact_and_gfx90a_take_the_lean_pipelines_too(config, gpu, operator, pipeline):
    traits, facts, _ = CALLS[operator]["plain"]
    assert picked(config, operator, gpu, traits, facts)[0]["pipeline"] == pipeline
