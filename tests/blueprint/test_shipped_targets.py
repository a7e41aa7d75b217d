"""A sample of `compact` on the targets that are `like` another. The others have the operators' own tests."""

import csv
import struct

import pytest
from warp.catalogue import GPUS, compiler_for

from kernelmill.blueprint.targets import load_targets
from kernelmill.build.output.built import BuiltFolder

FURTHER = {name: gpu for name, gpu in load_targets().items() if not gpu.emulated and name not in GPUS}
NORM = "operator == 'add_rmsnorm2d_rdquant' and dtype == 'bf16' and quant == 'fp8' and vector == 8"
CONTRACTION = "operator == 'contraction' and dtype == 'bf16' and unaligned"


def manifest(folder):
    with (folder / "manifest.csv").open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("vendor", ["amd", "nvidia"])
def test_the_norm_builds_for_each_without_a_spill(build_library, vendor):
    names = [name for name, gpu in FURTHER.items() if gpu.vendor == vendor]
    compiler_for(FURTHER[names[0]])
    rows = manifest(build_library("compact", ";".join(names), NORM))
    assert {(row["target"], row["spill_bytes"]) for row in rows} == {(name, "0") for name in names}


@pytest.mark.parametrize(
    ("gpu", "instruction"),
    [("gfx908", "v_mfma_f32_16x16x8bf16"), ("gfx1030", "row_share:7"), ("sm_89", ""), ("sm_120", "")],
)
def test_each_new_kind_of_product_builds_without_a_spill_and_fits_the_lds(build_library, gpu, instruction):
    compiler_for(FURTHER[gpu])
    folder = build_library("compact", gpu, CONTRACTION)
    (row,) = manifest(folder)
    assert row["spill_bytes"] == "0" and int(row["lds_bytes"]) <= FURTHER[gpu].lds_bytes
    assert not instruction or instruction in BuiltFolder(folder).assembly(row["name"], gpu)


def test_a_suffix_reaches_the_code_object(build_library):
    names = ["gfx90a:xnack+", "gfx90a:xnack-"]
    built = BuiltFolder(folder := build_library("compact", ";".join(names), NORM))
    flags = [struct.unpack_from("<I", built.code(manifest(folder)[0]["name"], name), 48)[0] for name in names]
    assert [word >> 8 & 3 for word in flags] == [3, 2]  # e_flags' field for XNACK: on, and off


@pytest.mark.parametrize(
    ("gpus", "heaviest"),
    [
        ("gfx908;gfx1151;sm_89", "kernel == 'fmha_fwd_splitkv' and dtype == 'bf16_fp8' and hdim == 256"),
        ("gfx1030;gfx1200", "kernel == 'fmha_fwd' and dtype == 'bf16' and hdim == 256"),
        ("sm_86", "kernel == 'fmha_fwd' and dtype == 'bf16' and hdim == 64"),
        ("sm_120", "kernel == 'fmha_bwd_convert_dq' and dtype == 'bf16' and hdim == 128"),
    ],
)
def test_attention_with_every_feature_builds_without_a_spill(build_library, gpus, heaviest):
    compiler_for(FURTHER[gpus.partition(";")[0]])
    features = "mode == 'group' and bias == 'elementwise' and unaligned and v_layout == 'col' and not paged"
    rows = manifest(build_library("compact", gpus, f"{heaviest} and {features}"))
    assert {(row["target"], row["spill_bytes"]) for row in rows} == {(name, "0") for name in gpus.split(";")}


@pytest.mark.parametrize(
    ("gpu", "operator", "name"),
    [
        ("sm_90a", "fmha_fwd", "fp16_d256_group_mask_alibi_lse_psq_psk_pdq_pdv_wgmma_128x80_s2"),
        ("sm_80", "fmha_fwd", "bf16_d128_group_mask_lse_psq_psk_pdq_pdv_128x32_w4_mma_qlds_o2"),
        ("sm_100", "fmha_bwd", "dq_dk_dv_fp16_d128_group_mask_rand_det_pq_pk_pd_pv_cap_64x128_w8_mma_o1"),
    ],
)
def test_the_tiles_that_fill_nvidias_registers_do_not_spill(build_library, tmp_path, gpu, operator, name):
    compiler_for(load_targets()[gpu])
    config = tmp_path / "one.yaml"
    config.write_text(
        f"version: 1\nrequest: true\noperators: {{{operator}: {{instances: [{operator}_{name}]}}}}\n"
    )
    assert [row["spill_bytes"] for row in manifest(build_library(config, gpu))] == ["0"]
