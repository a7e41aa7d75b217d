"""Every warp GEMM: its product, its layouts and the instruction that it compiles to."""

import hashlib
import re
import shutil
import subprocess
from collections import defaultdict

import numpy as np
import pytest
import yaml
from warp.catalogue import AMD_GPUS, GPUS, PROJECT, compile_for, entries_of, render, render_entries

import kernelmill
from kernelmill.blueprint.catalogue import load_warp_gemms
from kernelmill.build.compilers.flags import device_flags
from kernelmill.build.compilers.lane_layouts import lane_layouts, run_over_headers

DIGESTS = PROJECT.parent / "layout_digests.yaml"
# gfx950 keeps gfx942's layouts. The calculator lacks the instructions that it adds.
CALCULATOR_FAMILY = {"cdna4": "cdna3"}
NOT_IN_CALCULATOR = {"mfma_32x32x16", "mfma_16x16x32", "mfma_32x32x32_i8", "mfma_32x32x64_f8"}


@pytest.fixture(scope="module")
def products(build_library, tmp_path_factory):
    project = shutil.copytree(PROJECT, tmp_path_factory.mktemp("catalogue") / "project")
    (project / "entries.h").write_text(render_entries(GPUS.values()))
    return build_library(project / "library.yaml", [f"emu-{name}" for name in GPUS])


def test_every_entry_is_on_some_target():
    assert {gemm.name for target in GPUS.values() for gemm, _ in entries_of(target)} == set(load_warp_gemms())


@pytest.mark.parametrize("gpu", GPUS)
def test_every_entry_gives_the_exact_product(products, gpu):
    entries, random = entries_of(GPUS[gpu]), np.random.default_rng(0)
    a, b = random.integers(-8, 9, (2, 64, 64)).astype(np.float32)  # what even bf8 holds exactly
    before = random.integers(-99, 100, (len(entries), 64, 64)).astype(np.float32)
    after = kernelmill.load(products, f"emu-{gpu}").products(a, b, before.copy())
    for (gemm, operands), expected, found in zip(entries, before, after, strict=True):
        expected[: gemm.m, : gemm.n] += a[: gemm.m, : gemm.k] @ b[: gemm.n, : gemm.k].T
        assert np.array_equal(found, expected), (gemm.name, operands)


def digest(lines):
    return hashlib.sha256("\n".join(sorted(lines)).encode()).hexdigest()[:16]


@pytest.mark.parametrize("gpu", AMD_GPUS)
def test_amd_layouts_are_those_of_the_matrix_instruction_calculator(gpu):
    target, ours = GPUS[gpu], defaultdict(set)
    names = sorted(target.instructions.keys() - NOT_IN_CALCULATOR)
    for line in run_over_headers(render("instructions.cpp", instructions=names), target).splitlines():
        name, cell = line.split(maxsplit=1)
        ours[name].add(cell)
    theirs = yaml.safe_load(DIGESTS.read_text())[CALCULATOR_FAMILY.get(target.family, target.family)]
    for name in names:
        for mnemonic in target.instructions[name].values():
            assert digest(ours[name]) == theirs[mnemonic], mnemonic


def assembly_of(target, folder):
    source, output = folder / "entries.hip", folder / "entries.out"
    source.write_text(render_entries([target]))
    if target.vendor == "nvidia":
        compile_for(target, source, output, [flag.replace("-cubin", "-ptx") for flag in device_flags(target)])
        return output.read_text()
    if not (objdump := shutil.which("llvm-objdump-22")):
        pytest.skip("needs llvm-objdump-22, as earlier ones lack gfx950")
    compile_for(target, source, output)
    return subprocess.run([objdump, "-d", output], capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("gpu", GPUS)
def test_every_entry_compiles_to_the_instruction_that_it_names(gpu, tmp_path):
    target = GPUS[gpu]
    _, *parts = re.split(r"(?:\.entry |<)entry_(\d+)(?:\(|>:)", assembly_of(target, tmp_path))
    bodies = dict(zip(map(int, parts[::2]), parts[1::2], strict=True))
    for number, (gemm, operands) in enumerate(entries_of(target)):
        first, second = operands[::-1] if gemm.transposed_c else operands
        mnemonic = target.instructions[gemm.instruction][first if first == second else f"{first}_{second}"]
        found = re.findall(r"\b(?:v_mfma|v_wmma|mma\.sync)\S*", bodies[number])
        assert found == [mnemonic] * gemm.iterate_k, (gemm.name, operands)


@pytest.mark.parametrize(
    ("plain", "swizzled", "along"),
    [("mfma_32x32x8", "mfma_32x32x8_sa", "row"), ("mfma_32x32x16_t", "mfma_32x32x16_sb_t", "col")],
)
def test_a_swizzle_doubles_the_runs_of_a_lanes_results(plain, swizzled, along):
    def first_lane(name):
        cells = lane_layouts(load_warp_gemms()[name], GPUS["gfx942"])["c"]
        return [getattr(cell, along) for cell in cells if cell.lane == 0]

    assert first_lane(plain) == [start + i for start in (0, 8, 16, 24) for i in range(4)]
    assert first_lane(swizzled) == [start + i for start in (0, 16) for i in range(8)]
