"""A matrix instruction needs every lane of its wave. Only machine code can show that it has them."""

import re

import pytest
from warp.catalogue import GPUS, PROJECT, compile_for

from kernelmill.build.compilers.flags import device_flags


@pytest.mark.parametrize("gpu", ["gfx1100", "gfx1201"])
def test_a_wmma_runs_before_a_branch_turns_lanes_off(gpu, tmp_path):
    listing = tmp_path / "code.s"
    compile_for(GPUS[gpu], PROJECT / "product_then_branch.hip", listing, [*device_flags(GPUS[gpu]), "-S"])
    before, _ = re.split(r"saveexec|v_cmpx", listing.read_text(), maxsplit=1)
    assert "v_wmma" in before
