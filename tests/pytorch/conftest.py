"""Each test runs on CPU tensors with an emulator library, and on the GPU where there is one."""

from pathlib import Path

import pytest

from kernelmill.build.compilers.gpus import default_targets, find_gpus


@pytest.fixture(scope="session", params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    torch = pytest.importorskip("torch", reason="needs the torch extra")
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    return request.param


@pytest.fixture(scope="session")
def target(device):
    return "emu-gfx942" if device == "cpu" else default_targets(find_gpus())[0]


@pytest.fixture
def ops(build_library, target):
    """`kernelmill.torch`, with the tests' library in use."""
    import torch

    import kernelmill.torch

    kernelmill.torch.use(build_library(Path(__file__).with_name("library.yaml"), target))
    torch.manual_seed(0)
    return kernelmill.torch
