import pytest
from torch_checks import assert_matches, assert_near, exact, random, torch


def chained(a, b0, b1):
    return a @ b0.mT @ b1.mT


def chain_inputs(device, m=20):
    return [random(2, *shape, device=device) for shape in ((m, 24), (19, 24), (9, 19))]


@pytest.mark.parametrize(
    ("a", "b"), [((), ()), ((2, 3), ()), ((), (2,)), ((2,), (2,)), ((2, 1), (1, 2))], ids=str
)
def test_gemm_broadcasts_and_sums_the_gradient_back(ops, device, a, b):
    assert_matches(ops.gemm, torch.matmul, random(*a, 9, 20, device=device), random(*b, 20, 7, device=device))


def test_gemm_is_a_linear_layer(ops, device):
    x, weight = random(2, 5, 24, device=device), random(8, 24, device=device)
    assert_matches(lambda x, weight: ops.gemm(x, weight.T), torch.nn.functional.linear, x, weight)
    assert_matches(ops.gemm, torch.matmul, x.detach(), weight.T)


def test_gemm_takes_scales_and_a_bias_of_which_the_bias_has_a_gradient(ops, device):
    a, b = random(2, 5, 24, device=device), random(24, 8, device=device)
    bias, scale = (random(size, device=device, dtype=torch.float32) for size in (8, 5))
    assert_matches(lambda a, b, bias: ops.gemm(a, b, bias=bias), lambda a, b, bias: a @ b + bias, a, b, bias)
    c = ops.gemm(a, b, scale.detach(), out_dtype=torch.bfloat16)
    assert_near(c, exact(a) @ exact(b) * exact(scale)[:, None])
    with pytest.raises(NotImplementedError, match="no gradient for a, b: detach"):
        c.sum().backward()


def test_an_empty_product_has_zero_gradients(ops, device):
    a, b = random(0, 8, device=device), random(8, 4, device=device)
    ops.gemm(a, b).sum().backward()
    assert a.grad.shape == (0, 8)
    assert torch.equal(exact(b.grad), torch.zeros(8, 4, dtype=torch.float64))


def test_contraction_has_gradients(ops, device):
    assert_matches(ops.contraction, chained, *chain_inputs(device))


def test_contraction_has_gradients_with_several_dimensions_in_a_group(ops, device):
    shapes = (2, 3, 4, 5, 2), (2, 7, 5, 2), (2, 3, 2, 7)
    assert_matches(
        lambda *tensors: ops.contraction(*tensors, dims=(1, 2, 1, 2, 2)),
        lambda *tensors: torch.einsum("gabkl,gnkl,gopn->gabop", *tensors),
        *(random(*shape, device=device) for shape in shapes),
    )


def test_opcheck(ops, device):
    torch.library.opcheck(ops.gemm, (random(2, 9, 16, device=device), random(16, 8, device=device)))
    torch.library.opcheck(ops.contraction, chain_inputs(device))


def test_compiles_whole_with_one_graph_for_all_lengths(ops, device):
    def ours(a, b0, b1):
        return ops.gemm(ops.contraction(a, b0, b1), b1)

    backend = "aot_eager" if device == "cpu" else "inductor"
    compiled = torch.compile(ours, backend=backend, fullgraph=True, dynamic=True)
    assert_matches(compiled, lambda *tensors: chained(*tensors) @ tensors[2], *chain_inputs(device))
    with torch.compiler.set_stance("fail_on_recompile"):
        assert_matches(compiled, lambda *tensors: chained(*tensors) @ tensors[2], *chain_inputs(device, 33))
