import runpy
import sys

import pytest
from torch_checks import assert_matches, assert_near, exact, random, torch

from kernelmill import KernelmillError, NoInstanceError, paths

reference = torch.nn.functional.scaled_dot_product_attention


def inputs(device, q=(2, 2), kv=(2, 2), rows=20, keys=27):
    return [random(*shape, device=device) for shape in ((*q, rows, 32), (*kv, keys, 32), (*kv, keys, 24))]


@pytest.mark.parametrize("options", [{}, {"is_causal": True}, {"scale": 0.3}], ids=str)
def test_options(ops, device, options):
    assert_matches(ops.scaled_dot_product_attention, reference, *inputs(device), **options)


@pytest.mark.parametrize(
    ("q", "kv"), [((), ()), ((2,), (2,)), ((2, 1, 2), (1, 2, 2)), ((2, 2), (1, 1)), ((1, 1), (1, 2))], ids=str
)
def test_leading_dimensions_broadcast(ops, device, q, kv):
    assert_matches(ops.scaled_dot_product_attention, reference, *inputs(device, q, kv))


def test_grouped_heads_need_enable_gqa(ops, device):
    tensors = inputs(device, (1, 4), (1, 2))
    assert_matches(ops.scaled_dot_product_attention, reference, *tensors, enable_gqa=True)
    with pytest.raises(ValueError, match="needs enable_gqa=True"):
        ops.scaled_dot_product_attention(*tensors)


@pytest.mark.parametrize("shape", [(20, 27), (2, 1, 1, 27), (2, 2, 20, 27), (20, 1)], ids=str)
def test_boolean_masks(ops, device, shape):
    mask = (torch.rand(shape) < 0.7).to(device)
    assert_matches(ops.scaled_dot_product_attention, reference, *inputs(device), mask)


@pytest.mark.parametrize(("shape", "dtype"), [((20, 27), torch.bfloat16), ((2, 1, 20, 27), torch.float32)])
def test_float_masks_get_a_gradient(ops, device, shape, dtype):
    mask = random(*shape, device=device, dtype=dtype)
    assert_matches(ops.scaled_dot_product_attention, reference, *inputs(device), mask)


def test_a_row_of_the_lowest_float_is_even_and_a_row_of_minus_infinity_is_zero(ops, device):
    q, k, v = inputs(device)
    mask = torch.zeros(20, 27, device=device)
    mask[0], mask[1] = torch.finfo(torch.float32).min, -torch.inf
    o = ops.scaled_dot_product_attention(q, k, v, mask)
    assert_near(o[:, :, 0], exact(v).mean(2))
    assert not o[:, :, 1].any()


def test_dropout_follows_the_generator_and_the_backward_drops_the_same_weights(ops, device):
    q, k, v = inputs(device, keys=24)
    identity = torch.eye(24).to(v).expand_as(v)

    def attend(*tensors, seed=1):
        torch.manual_seed(seed)
        return ops.scaled_dot_product_attention(*tensors, dropout_p=0.25)

    kept = attend(q, k, identity).cpu() != 0
    assert 0.7 < kept.double().mean() < 0.8
    assert not torch.equal(kept, attend(q, k, identity, seed=2).cpu() != 0)
    assert_matches(attend, lambda q, k, v: (reference(q, k, exact(identity)) * kept / 0.75) @ v, q, k, v)
    assert not ops.scaled_dot_product_attention(q, k, v, dropout_p=1.0).any()


def test_a_sum_has_a_gradient_and_outputs_keep_the_order_of_the_inputs(ops, device):
    packed = random(2, 20, 3, 2, 32, device=device)
    o = ops.scaled_dot_product_attention(*packed.permute(2, 0, 3, 1, 4))
    assert o.transpose(1, 2).is_contiguous()
    o.sum().backward()
    twin = exact(packed)
    reference(*twin.permute(2, 0, 3, 1, 4)).sum().backward()
    assert_near(packed.grad, twin.grad)


def test_float32_needs_autocast(ops, device):
    tensors = [each.float() for each in inputs(device)]
    with pytest.raises(ValueError, match="q is float32"):
        ops.scaled_dot_product_attention(*tensors)
    with torch.autocast(device, torch.bfloat16):
        assert_near(ops.scaled_dot_product_attention(*tensors), reference(*map(exact, tensors)))


def test_a_miss_is_explained(ops, device):
    with pytest.raises(NoInstanceError, match="dtype=fp16"):
        ops.scaled_dot_product_attention(*(each.half() for each in inputs(device)))


def test_without_a_library_the_error_says_what_to_call(ops, device, monkeypatch):
    monkeypatch.setattr(ops.in_use, "_libraries", {})
    with pytest.raises(KernelmillError, match=r"kernelmill\.torch\.use"):
        ops.scaled_dot_product_attention(*inputs(device))


def test_meta_tensors_give_shapes(ops):
    assert ops.scaled_dot_product_attention(*inputs("meta")).shape == (2, 2, 20, 24)


def test_opcheck(ops, device):
    q, k, v = inputs(device, (1, 2), (1, 1))
    options = {"mask": "b", "dropout": 0.25, "seed": torch.tensor(7, device=device)}
    torch.library.opcheck(ops.fmha_fwd, (q, k, v), {"bias": random(20, 27, device=device), **options})
    q, k, v = q.detach(), k.detach(), v.detach()
    o, lse = ops.fmha_fwd(q, k, v, **options)
    torch.library.opcheck(ops.fmha_bwd, (torch.randn_like(o), q, k, v, o, lse), options)


def test_compiles_whole_with_one_graph_for_all_lengths(ops, device):
    # Inductor's C++ back end would take most of a minute, and generates nothing for a custom op.
    backend = "aot_eager" if device == "cpu" else "inductor"
    compiled = torch.compile(ops.scaled_dot_product_attention, backend=backend, fullgraph=True, dynamic=True)
    assert_matches(compiled, reference, *inputs(device, (3, 2), (3, 2)), is_causal=True)
    with torch.compiler.set_stance("fail_on_recompile"):
        assert_matches(compiled, reference, *inputs(device, (3, 2), (3, 2), 33, 40), is_causal=True)


def test_compiled_dropout_draws_a_new_seed_for_each_call(ops, device):
    def attend(q, k, v, mask):
        return ops.scaled_dot_product_attention(q, k, v, mask, dropout_p=0.5)

    compiled = torch.compile(attend, backend="aot_eager", fullgraph=True)
    tensors = (*inputs(device), torch.ones(20, 27, dtype=torch.bool, device=device))
    assert not torch.equal(compiled(*tensors), compiled(*tensors))


@pytest.mark.gpu
@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_runs_on_the_current_stream_and_so_in_a_captured_graph(ops, device):
    q, k, v = (each.detach() for each in inputs(device))
    ops.scaled_dot_product_attention(q, k, v)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        o = ops.scaled_dot_product_attention(q, k, v)
    q.copy_(torch.randn_like(q))
    graph.replay()
    assert_near(o, reference(exact(q), exact(k), exact(v)))


def test_a_transformer_trains_to_the_same_loss_curve(build_library, device, target, monkeypatch, capsys):
    example = paths.DATA_ROOT / "examples" / "pytorch"
    library = build_library(example / "library.yaml", target)
    monkeypatch.setattr(sys, "argv", ["train.py", str(library), "--device", device])
    assert runpy.run_path(str(example / "train.py"))["main"]() == 0
    losses = [float(line.split()[2]) for line in capsys.readouterr().out.splitlines()[1:-1]]
    assert device == "cpu" or losses[-1] < 0.75 * losses[0]
