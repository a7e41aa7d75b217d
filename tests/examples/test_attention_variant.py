"""`kernelmill new NAME --from fmha_fwd`."""

import re
import shutil

import numpy as np
import pytest
from analyse.samples import run

import kernelmill

ONLY = "dtype == 'fp16' and hdim == 64 and mode == 'batch' and not paged and not deterministic"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("variant") / "decay"
    assert run("new", folder, "--from", "fmha_fwd").code == 0
    return folder


@pytest.fixture(scope="module")
def library(build_library, project):
    return build_library(project / "library.yaml", only=ONLY)


def test_the_users_own_part_is_under_60_lines(project):
    text = "".join(
        (project / name).read_text() for name in ("score.h", "forward.yaml", "backward.yaml", "formula.py")
    )
    assert len(re.findall(r'^ *(?!//|""")\S', text, re.MULTILINE)) < 60


def test_the_forward_decoding_and_the_backward_follow_the_formula(library, tmp_path):
    code, out, _ = run("verify", "--lib", library, "--devices=0", "--csv", tmp_path / "rows.csv")
    assert code == 0, out
    assert all(
        f"decay_{k}_fp16" in (tmp_path / "rows.csv").read_text()
        for k in ("fwd", "fwd_splitkv", "bwd_dq_dk_dv")
    )


def test_a_formula_with_another_derivative_fails_the_backward(library, tmp_path):
    edited = shutil.copytree(library, tmp_path / "edited")
    for path in edited.rglob("formula.py"):
        path.write_text(path.read_text().replace("-np.inf), factor", "-np.inf), 1.0"))
    code, out, _ = run("verify", "--lib", edited, "--filter=dq_dk_dv")
    assert (code, "incorrect" in out) == (1, True)


def test_its_own_arguments_are_checked(library):
    forward, q = kernelmill.load(library).decay_fwd, np.ones((1, 2, 20, 64), np.float16)
    with pytest.raises(ValueError, match=r"rates has shape \[1\], but must be \[2\]"):
        forward(q, q, q, rates=np.ones(1, np.float32))
    with pytest.raises(TypeError, match="rates"):
        forward(q, q, q)


def test_the_torch_op_has_gradients_but_none_for_its_own_arguments(library):
    torch = pytest.importorskip("torch", reason="needs torch")
    import kernelmill.torch

    kernelmill.torch.use(library)
    torch.manual_seed(0)
    tensors = [torch.randn(1, 2, 40, 64, dtype=torch.float16, requires_grad=True) for _ in "qkv"]
    rates, (q, k, v) = torch.tensor([0.05, 0.2]), (each.double() for each in tensors)
    distance = torch.arange(40)[:, None] - torch.arange(40)
    scores = q @ k.mT / 8 * 2.0 ** (-rates[:, None, None] * distance.abs())
    expected = scores.masked_fill(distance > 9, -torch.inf).softmax(-1) @ v
    o, _ = kernelmill.torch.decay_fwd(*tensors, rates=rates, reach=9)
    do = torch.randn_like(o)
    found = [o, *torch.autograd.grad(o, tensors, do)]
    for each, exact in zip(
        found, [expected, *torch.autograd.grad(expected, tensors, do.double())], strict=True
    ):
        torch.testing.assert_close(each.double(), exact.double(), atol=4e-3, rtol=4e-3)
    with pytest.raises(NotImplementedError, match="no gradient for rates"):
        kernelmill.torch.decay_fwd(*tensors, rates=rates.requires_grad_())[0].sum().backward()


def test_only_an_operator_that_has_variants_can_be_named(tmp_path):
    code, _, said = run("new", tmp_path / "mine", "--from", "gemm")
    assert (code, "fmha_fwd" in said, list(tmp_path.iterdir())) == (2, True, [])
