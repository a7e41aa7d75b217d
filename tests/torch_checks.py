"""Compares a function and its gradients with a float64 one on the CPU."""

import pytest

torch = pytest.importorskip("torch", reason="needs the torch extra")


def random(*shape, device, dtype=torch.bfloat16):
    return torch.randn(shape).to(device, dtype).requires_grad_()


def exact(value):
    if not isinstance(value, torch.Tensor):
        return value
    if not value.is_floating_point():
        return value.cpu()
    return value.detach().cpu().double().requires_grad_(value.requires_grad)


def assert_near(got, wanted):
    """Within a few bf16 roundings of the largest value."""
    assert got.shape == wanted.shape
    if wanted.numel():
        assert (exact(got) - wanted).abs().max() <= 2**-6 * wanted.abs().max()


def assert_matches(function, reference, *arguments, **options):
    exact_arguments = [exact(each) for each in arguments]
    got, wanted = function(*arguments, **options), reference(*exact_arguments, **options)
    assert_near(got, wanted)
    upstream = torch.randn(got.shape).to(got)
    gradients = torch.autograd.grad(got, _leaves(arguments), upstream)
    exact_gradients = torch.autograd.grad(wanted, _leaves(exact_arguments), exact(upstream))
    for pair in zip(gradients, exact_gradients, strict=True):
        assert_near(*pair)


def _leaves(arguments):
    return [each for each in arguments if isinstance(each, torch.Tensor) and each.requires_grad]
