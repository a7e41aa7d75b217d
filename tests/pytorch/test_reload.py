"""A folder that is loaded again after a rebuild runs what is there now."""

import numpy as np
import pytest
from torch_checks import torch

import kernelmill
import kernelmill.torch
from kernelmill.build.driver import build
from kernelmill.build.request import BuildRequest
from kernelmill.new.write import write_project

TORCH_OPS = """
from kernelmill.torch.custom_ops import define
__all__ = ["demo"]
demo = define("demo", "(Tensor x, Tensor bias) -> (Tensor y)", repeatable=True)
"""


@pytest.mark.parametrize("device", ["cpu"], indirect=True)
def test_code_python_and_ops_are_those_of_the_latest_build(ops, tmp_path):
    project, out = tmp_path / "demo", tmp_path / "out"
    write_project(project)
    (project / "torch_ops.py").write_text(TORCH_OPS)
    (project / "library.yaml").write_text(
        "version: 1\noperators:\n  demo: {blueprint: blueprint.yaml, traits: {dtype: fp16}, smallest: true}\n"
    )
    x = np.ones((1, 8), np.float16)

    def results_after(pattern="library.yaml", old="version", new="version"):
        (path,) = project.glob(pattern)
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
        build(BuildRequest(project / "library.yaml", out=out, targets=("emu-gfx942",)))
        ops.use(out)
        return kernelmill.load(out).demo(x, x[0])[0, 0], ops.demo(torch.tensor(x), torch.tensor(x[0]))[0, 0]

    assert results_after() == (2, 2)
    first = kernelmill.load(out).demo
    assert results_after("include/**/kernel.h", "+ bias", "- bias") == (0, 0)
    assert results_after("binding.py", "alpha: float = 1.0", "alpha: float = 5.0") == (4, 4)
    assert results_after("torch_ops.py", "Tensor bias", "Tensor bias, float alpha=7.0") == (4, 6)
    assert first(x, x[0])[0, 0] == 2
