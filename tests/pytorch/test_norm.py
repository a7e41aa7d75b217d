import pytest
from torch_checks import assert_matches, assert_near, exact, random, torch


def inputs(device):
    return random(5, 72, device=device), random(5, 72, device=device), random(72, device=device)


def normalised(a, b, gamma):
    return torch.nn.functional.rms_norm(a + b, gamma.shape, gamma, eps=0.1)


def test_quantised_rows_have_no_gradient(ops, device):
    tensors = inputs(device)
    qy, yscale, x = ops.add_rmsnorm2d_rdquant(*tensors, 0.1)
    assert_near(qy * yscale[:, None], normalised(*map(exact, tensors)))
    assert x.numel() == 0
    assert not ops.add_rmsnorm2d_rdquant(*tensors, quant="fp8")[0].requires_grad


def test_the_scale_and_the_sum_have_gradients(ops, device):
    def ours(*tensors):
        _, yscale, x = ops.add_rmsnorm2d_rdquant(*tensors, 0.1, save_x=True)
        return 127 * yscale[:, None] + x

    def reference(a, b, gamma):
        return normalised(a, b, gamma).abs().amax(1, keepdim=True) + a + b

    assert_matches(ours, reference, *inputs(device))
    assert_matches(torch.compile(ours, backend="aot_eager", fullgraph=True), reference, *inputs(device))


def test_a_row_of_zeros_has_a_zero_gradient(ops, device):
    a, _, gamma = inputs(device)
    ops.add_rmsnorm2d_rdquant(a, -a.detach(), gamma, 0.0)[1].sum().backward()
    assert not a.grad.any()
    assert not gamma.grad.any()


@pytest.mark.parametrize("save_x", [False, True])
def test_opcheck(ops, device, save_x):
    op, tensors, options = ops.add_rmsnorm2d_rdquant, inputs(device), {"save_x": save_x}
    torch.library.opcheck(op, [each.detach() for each in tensors], options)
    # opcheck's own test of traced gradients adds floats into the first output's sum, an integer, and fails.
    torch.library.opcheck(op, tensors, options, test_utils="test_autograd_registration")
