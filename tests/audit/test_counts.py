"""The counter, on listings that are short enough to count by hand."""

import pytest

from kernelmill.audit.counts import Counts, count
from kernelmill.blueprint.targets import load_targets

UNIT = "v_mfma_f32_32x32x8_f16 v[16:31], v[2:3], v[4:5], v[16:31]\n" * 32


def counts(text, target="gfx942"):
    lines = (line.strip() for line in text.splitlines())
    listing = "\n".join(line if line.endswith(":") else f"\t{line}" for line in lines)
    return count(listing, load_targets()[target])


def loop(body, before="", label=".LBB0_1"):
    return f"{before}\n{label}:\n{body}\ns_cbranch_scc1 {label}\n"


def test_each_instruction_counts_once_in_its_own_column():
    body = """
        v_add_f32_e32 v1, v1, v1
        v_pk_mul_f32 v[2:3], v[2:3], v[2:3] op_sel_hi:[0,1]
        v_accvgpr_read_b32 v1, a0
        v_exp_f32_e32 v1, v1
        s_add_i32 s1, s1, 1 ; a comment
        s_nop 3
        s_barrier
        s_waitcnt vmcnt(0) lgkmcnt(0)
        ds_read2_b64 v[4:7], v8 offset1:1
        ds_write_b32 v8, v1
        buffer_load_dwordx2 v[4:5], v8, s[4:7], 0 offen
        buffer_atomic_add_f32 v1, v8, s[4:7], 0 offen offset:4
    """
    found = counts(loop(body + UNIT * 2, "v_lshlrev_b32_e32 v8, 3, v0"))
    # Of 4 + 4 + 2 phases, the write's two have lanes two words apart.
    assert found == Counts(1024, 1.5, 0.5, 0.5, 20 * 256 / 2048, 8 * 256 / 2048, 128, 4, 12 / 10)


@pytest.mark.parametrize(("target", "cycles"), [("gfx908", 2048), ("gfx90a", 2048), ("gfx950", 1024)])
def test_the_older_matrix_units_take_twice_the_cycles(target, cycles):
    assert counts(loop(UNIT), target).cycles == cycles


def test_a_trip_takes_the_prefetch_and_skips_the_mask():
    body = """
        s_cbranch_scc0 .LBB0_2
        global_load_dwordx4 v[4:7], v[8:9], off
        v_mov_b32_e32 v1, 0
        .LBB0_2:
        s_cbranch_vccz .LBB0_3
        v_cndmask_b32_e32 v1, v1, v2, vcc
        v_cndmask_b32_e32 v1, v1, v2, vcc
        .LBB0_3:
    """
    found = counts(loop(body + UNIT))
    assert (found.valu, found.loads) == (1, 4)


def test_a_trip_cannot_skip_both_sides_of_an_if():
    body = """
        s_mov_b64 s[2:3], -1
        s_cbranch_scc0 .LBB0_2
        v_mov_b32_e32 v1, 0
        v_mov_b32_e32 v2, 0
        v_mov_b32_e32 v3, 0
        s_mov_b64 s[2:3], 0
        .LBB0_2:
        s_andn2_b64 vcc, exec, s[2:3]
        s_cbranch_vccnz .LBB0_3
        v_mov_b32_e32 v1, 1
        v_mov_b32_e32 v2, 1
        .LBB0_3:
    """
    assert counts(loop(body + UNIT)).valu == 2


def test_the_hot_loop_is_an_innermost_one_with_the_most_matrix_work():
    small = loop(UNIT, label=".LBB0_2")
    large = loop(f"v_mov_b32_e32 v1, 0\n{UNIT * 2}", label=".LBB0_3")
    assert counts(loop(small + large + UNIT * 4)).valu == 0.5


def test_a_kernel_without_a_multiplying_loop_has_no_counts():
    assert counts(UNIT + loop("v_mov_b32_e32 v1, 0")) == Counts()


@pytest.mark.parametrize(
    ("address", "conflicts"),
    [
        ("v_mov_b32_e32 v8, 64", 1),  # one word for all lanes is a broadcast
        ("v_mul_u32_u24_e32 v8, 0x80, v0", 32),
        ("v_lshlrev_b32_e32 v8, 7, v0\nv_lshlrev_b32_e32 v9, 2, v0\nv_xor_b32_e32 v8, v8, v9", 1),
        ("v_lshlrev_b32_e32 v8, 7, v0\ns_movk_i32 s3, 0x180\nv_bitop3_b32 v8, v8, s3, s3 bitop3:0xc0", 4),
        ("v_cmp_gt_u32_e32 vcc, 3, v0\nv_lshlrev_b32_e32 v9, 7, v0\nv_cndmask_b32_e32 v8, 0, v9, vcc", 2),
        ("global_load_dword v8, v[2:3], off", None),
        ("v_bfrev_b32_e32 v8, v0", None),
    ],
)
def test_conflicts_follow_the_lanes_addresses_or_are_left_open(address, conflicts):
    assert counts(loop(f"ds_read_b32 v1, v8 offset:8\n{UNIT}", address)).conflicts == conflicts
