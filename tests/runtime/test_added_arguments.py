"""What a blueprint adds to the one that it extends is given by keyword, and checked as the blueprint says."""

import numpy as np
import pytest

import kernelmill

BLUEPRINT = """
version: 1
operator: damped
extends: fmha_fwd_appendkv
arguments:
  damping: {input: 1, element: fp32, shape: [heads_k]}
  steps: {type: int32}
"""


def test_added_arguments_reach_the_struct_and_are_checked(tmp_path, build_library):
    (tmp_path / "damped.yaml").write_text(BLUEPRINT)
    (config := tmp_path / "library.yaml").write_text(
        "version: 1\noperators:\n  damped: {blueprint: damped.yaml, instances: []}\n"
    )
    damped = kernelmill.load(build_library(config)).damped
    given = (*np.zeros((4, 1, 2, 1, 8), np.float16), np.int32([0]))
    traced = damped.prepare(*given, damping=np.ones(4, np.float32)[::2], steps=3).trace_line()["arguments"]
    assert (traced["damping"]["strides"], traced["steps"]) == ([2], 3)
    for wrong, message in [(np.ones(2), "must be float32"), (np.ones(3, np.float32), r"must be \[2\]")]:
        with pytest.raises(ValueError, match=message):
            damped(*given, damping=wrong)
