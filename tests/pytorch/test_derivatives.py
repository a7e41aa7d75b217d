"""Function transforms, and the derivatives that an op lacks: those are errors, never zero."""

import pytest
from torch_checks import assert_matches, assert_near, exact, random, torch

reference = torch.nn.functional.scaled_dot_product_attention


def chained(x):
    return x @ x.mT @ x


def row_scales(x):
    return torch.nn.functional.rms_norm(2 * x, [8], x[0], eps=0.1).abs().amax(1) / 127


# Each is a function of one [8, 8] matrix, and its reference.
FUNCTIONS = {
    "attention": (lambda ops, x: ops.scaled_dot_product_attention(x, x, x), lambda x: reference(x, x, x)),
    "gemm": (lambda ops, x: ops.gemm(x, x), lambda x: x @ x),
    "contraction": (lambda ops, x: ops.contraction(x[None], x[None], x.mT.contiguous()[None])[0], chained),
    "norm": (lambda ops, x: ops.add_rmsnorm2d_rdquant(x, x, x[0], 0.1)[1], row_scales),
}


@pytest.fixture(params=FUNCTIONS)
def pair(request, ops):
    ours, theirs = FUNCTIONS[request.param]
    return (lambda x: ours(ops, x)), theirs


def squared(function):
    return lambda x: function(x).double().square().sum()


def test_grad_and_vmap(pair, device):
    ours, theirs = pair
    x = random(3, 8, 8, device=device)
    wanted = torch.stack([torch.func.grad(squared(theirs))(each) for each in exact(x)])
    assert_near(torch.func.grad(squared(ours))(x[0]), wanted[0])
    assert_near(torch.vmap(torch.func.grad(squared(ours)))(x), wanted)
    assert_near(torch.func.grad(squared(torch.vmap(ours)))(x), wanted)
    squared(torch.vmap(ours, in_dims=1))(x.transpose(0, 1)).backward()
    assert_near(x.grad, wanted)


def test_forward_mode_is_an_error(pair, device):
    ours, x = pair[0], random(8, 8, device=device).detach()
    for function in (ours, torch.func.grad(squared(ours)), torch.no_grad()(ours)):
        with pytest.raises(NotImplementedError, match="no forward-mode derivative"):
            torch.func.jvp(function, (x,), (x,))
    with torch.autograd.forward_ad.dual_level():
        assert ours(x).isfinite().all()
        with pytest.raises(NotImplementedError, match="no forward-mode derivative"):
            ours(torch.autograd.forward_ad.make_dual(x, x))


def by_autograd(function, x):
    (first,) = torch.autograd.grad(squared(function)(x), x, create_graph=True)
    return torch.autograd.grad(first.sum(), x)[0]


def by_transforms(function, x):
    return torch.func.grad(lambda x: torch.func.grad(squared(function))(x).sum())(x)


@pytest.mark.parametrize("second_derivative", [by_autograd, by_transforms])
def test_a_second_derivative_is_right_or_an_error(pair, device, second_derivative, request):
    (ours, theirs), x = pair, random(8, 8, device=device)
    if request.node.callspec.params["pair"] == "attention":
        with pytest.raises(NotImplementedError, match="no second derivative"):
            second_derivative(ours, x)
    else:
        assert_near(second_derivative(ours, x), second_derivative(theirs, exact(x)))


def test_lse_and_sinks_have_gradients(ops, device):
    def ours(q, k, v, bias, sinks):
        o, lse = ops.fmha_fwd(q, k, v, scale=0.3, bias=bias, sinks=sinks)
        return o + lse[..., None]

    def theirs(q, k, v, bias, sinks):
        scores = 0.3 * q @ k.mT + bias
        lse = scores.logsumexp(-1, keepdim=True).logaddexp(sinks[:, None, None])
        return (scores - lse).exp() @ v + lse

    tensors = [random(1, 2, 20, 8, device=device) for _ in range(3)]
    sinks = torch.tensor([2.0, 4.0], device=device, requires_grad=True)
    assert_matches(ours, theirs, *tensors, random(20, 20, device=device), sinks)


def test_an_argument_without_a_gradient_is_named(ops, device):
    x = random(1, 1, 20, 8, device=device)
    with pytest.raises(NotImplementedError, match="with lse=False"):
        ops.fmha_fwd(x, x, x, lse=False)[0].sum().backward()
