"""The cases reach what they claim to. Nothing here builds more than one instance."""

import pytest

from operators import planning
from operators.attention import test_backward, test_decoding, test_forward, test_odd_head_dims
from operators.attention.cases import BACKWARD, DECODE, FORWARD
from operators.harness import AMD
from operators.norm import cases as norm_cases
from operators.pairwise import pairs_of

PAIRWISE = {
    "fmha_fwd": FORWARD + test_odd_head_dims.FORWARD,
    "fmha_fwd_splitkv": DECODE + test_odd_head_dims.DECODE,
    "fmha_bwd_dq_dk_dv": BACKWARD + test_odd_head_dims.BACKWARD,
    "add_rmsnorm2d_rdquant": norm_cases.PAIRS,
}
CHOICES = [
    case for module in (test_forward, test_decoding, test_backward, norm_cases) for case in module.CHOICES
]


@pytest.fixture(scope="module")
def planned(shared_cache, tmp_path_factory):
    cases = [case for each in PAIRWISE.values() for case in each] + CHOICES
    variants = planning.plan(cases, AMD, tmp_path_factory.mktemp("plan"))
    return lambda cases: [each for case in cases for variant in variants[case.key] for each in variant]


def trait_pairs(instances):
    rows = {tuple((axis.name, each[axis.name]) for axis in each.kernel.traits) for each in instances}
    return set().union(*(pairs_of(dict(row)) for row in rows))


@pytest.mark.parametrize("kernel", PAIRWISE)
def test_the_instances_that_run_have_every_pair_of_trait_values(planned, kernel):
    cases = PAIRWISE[kernel]
    in_full = planning.operator_space("full", cases[0].operator, AMD, None).kernels[kernel].instances
    assert (
        trait_pairs(in_full) - trait_pairs(each for each in planned(cases) if each.kernel.name == kernel)
        == set()
    )


@pytest.mark.parametrize("operator", sorted({case.operator for case in CHOICES}))
def test_the_instances_that_run_have_every_choice_value(planned, operator):
    narrow = {"dtype": "fp16", "mode": "batch", "bias": "none", "dropout": "none", "unaligned": False}
    narrow |= {
        "mask": True,
        "pad_hdim_q": False,
        "pad_hdim_v": False,
        "pad_seqlen_k": True,
    }
    possible = planning.every_choice(operator, AMD, narrow if operator.startswith("fmha") else {}).instances
    taken = set().union(*map(planning.choice_values, planned(CHOICES)))
    assert set().union(*map(planning.choice_values, possible)) - taken == set()


def test_decoding_takes_the_4x64x16_warp_gemm_in_both_products(planned):
    taken = set().union(*map(planning.choice_values, planned(test_decoding.CHOICES)))
    assert {("fmha_fwd_splitkv", f"warp_gemm_{product}", "mfma_4x64x16") for product in ("qk", "pv")} <= taken
