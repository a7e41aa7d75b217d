"""contraction on a GPU, with tensors too large for an emulator."""

import pytest
from operators.attention.test_on_gpu import filled
from operators.contraction.cases import packed
from operators.harness import GPU, on
from operators.versus_torch import verify_corner

# Each case is a small call that takes the same instances as the huge one, which is made on the device.


@pytest.mark.parametrize(("target", "case"), on([packed(2, 256, 64, 128, 128).case("huge-batch")], GPU))
def test_contraction_on_70_000_matrices_with_more_than_2_31_elements(bench, case):
    a, b0, b1 = filled(70_000, 256, 128), filled(70_000, 64, 128), filled(70_000, 128, 64)
    assert a.numel() > 2**31
    verify_corner(bench, case, a=a, b0=b0, b1=b1)
