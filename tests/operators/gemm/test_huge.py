"""gemm on a GPU, with tensors too large for an emulator."""

import pytest
from operators.attention.test_on_gpu import filled
from operators.gemm.cases import Gemm
from operators.harness import GPU, on
from operators.versus_torch import verify_corner

from kernelmill.profile import Sampler
from kernelmill.profile.checks import compare, worst

# Each case is a small call that takes the same instances as the huge one, which is made on the device.


@pytest.mark.parametrize(("target", "case"), on([Gemm(2056, 2048, 64).case("huge-c")], GPU))
def test_the_last_rows_of_an_output_with_more_than_2_31_elements(bench, case):
    a, b = filled(66_056, 64), filled(32_768, 64).T
    call = bench.library.gemm.prepare(a, b)
    assert call.result.numel() > 2**31
    last = {"a": a[-200:].cpu().numpy(), "b": b.cpu().numpy()}
    checks = list(bench.library.gemm.module.checks(last, {"c": last["a"].dtype}, Sampler(everything=True)))
    for instances in bench.variants[case.key]:
        call.result.fill_(float("nan"))
        found = call.run(instances)[-200:].cpu().numpy()
        deviation = worst(compare(check, found[check.index]) for check in checks)
        assert deviation.ratio <= 1, f"{instances}: {deviation.where}"


@pytest.mark.parametrize(
    ("target", "case"), on([Gemm(256, 128, 128, a_batch=(100,)).case("huge-batch")], GPU)
)
def test_gemm_on_70_000_matrices_with_more_than_2_31_elements(bench, case):
    a, b = filled(70_000, 256, 128), filled(70_000, 128, 128).mT
    assert a.numel() > 2**31
    verify_corner(bench, case, a=a, b=b)
