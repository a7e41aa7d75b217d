"""What PyTorch's own attention takes gives its result."""

import itertools
import random as draws

import pytest
from torch_checks import assert_matches, assert_near, exact, random, torch

reference = torch.nn.functional.scaled_dot_product_attention


def counting(keys, device, heads=1):
    """Values that count the keys, so that even attention gives the mean place of those that it sees."""
    return torch.arange(keys).to(device, torch.bfloat16)[:, None].expand(1, heads, keys, 8)


def test_pytorchs_own_samples(ops, device):
    pytest.importorskip("expecttest", reason="PyTorch's samples need it")
    from torch.testing._internal.common_methods_invocations import (
        sample_inputs_scaled_dot_product_attention as samples,
    )

    checked = 0
    for drawn in samples(None, "cpu", torch.bfloat16, requires_grad=True):  # the same on every device
        sample = drawn.transform(lambda each: each.to(device).requires_grad_(each.requires_grad))
        tensors = (sample.input, *sample.args)
        if sample.kwargs["dropout_p"]:  # which weights are dropped differs, and has a test of its own
            assert ops.scaled_dot_product_attention(*tensors, **sample.kwargs).isfinite().all()
            continue
        options = dict(sample.kwargs)
        mask = options.pop("attn_mask", None)
        # Scores of up to 81 · √8 would leave gradients that are all rounding error.
        assert_near(
            ops.scaled_dot_product_attention(*tensors, mask, **options),
            reference(*map(exact, (*tensors, mask)), **options),
        )
        assert_matches(ops.scaled_dot_product_attention, reference, *tensors, mask, scale=0.02, **options)
        checked += 1
    assert checked >= 13


def drawn_calls(device):
    draw = draws.Random(0)
    for _ in itertools.count():
        batch = [draw.choice([1, 2, 2, 0]) for _ in range(draw.choice([0, 1, 1, 2]))]
        rows, keys = draw.choice([0, 1, 3, 3, 18]), draw.choice([0, 2, 5, 5, 19])
        hdim, hdim_v = draw.choice([0, 8, 8, 8, 24]), draw.choice([0, 8, 8, 8, 16])

        def leading(batch=batch):
            dims = [draw.choice([size, size, 1]) for size in batch] + [
                draw.choice([0, 1, 1, 2, 2, 2, 3, 6, 6])
            ]
            return dims[draw.choice([0, 0, 0, 1]) :]

        shapes = [(*leading(), *last) for last in ((rows, hdim), (keys, hdim), (keys, hdim_v))]
        mask_shape = [draw.choice([size, 1]) for size in shapes[0][:-1]][draw.choice([0, 0, -1]) :]
        mask = draw.choice(
            [
                None,
                None,
                torch.rand(*mask_shape, keys).to(device) < 0.7,
                random(*mask_shape, keys, device=device),
            ]
        )
        options = {"is_causal": mask is None and draw.random() < 0.4, "enable_gqa": draw.random() < 0.4}
        if options["enable_gqa"] and 0 in (shape[-3] for shape in shapes if len(shape) > 2):
            continue  # PyTorch divides by zero, which ends the process
        yield (
            [random(*shape, device=device) for shape in shapes] + [mask],
            options | {"scale": draw.choice([None, 0.3])},
        )


def test_drawn_shapes_and_masks(ops, device):
    checked = 0
    for tensors, options in itertools.islice(drawn_calls(device), 600):
        try:
            # Its other back ends answer a call with an empty tensor before they check it.
            wanted = torch.ops.aten._scaled_dot_product_attention_math(*map(exact, tensors[:3]), **options)[0]
            if wanted.shape != (expected := reference(*map(exact, tensors), **options)).shape:
                continue
        except (RuntimeError, IndexError):
            continue
        got = ops.scaled_dot_product_attention(*tensors, **options)
        assert_near(got, expected)
        gradients = torch.autograd.grad(got.sum(), tensors[:3])
        assert all(gradient.isfinite().all() for gradient in gradients)
        checked += 1
    assert checked > 100


@pytest.mark.parametrize("heads", [(4, 2, 4), (6, 2, 3), (4, 4, 1)], ids=str)
def test_keys_and_values_may_differ_in_heads(ops, device, heads):
    tensors = [random(1, count, 9, 8, device=device) for count in heads]
    assert_matches(ops.scaled_dot_product_attention, reference, *tensors, enable_gqa=True)


def test_mask_objects(ops, device):
    from torch.nn.attention.bias import causal_lower_right, causal_upper_left

    v = counting(4, device, heads=2)
    q, k = torch.zeros_like(v[:, :, :2]), torch.zeros_like(v)
    compiled = torch.compile(ops.scaled_dot_product_attention, backend="eager", fullgraph=True)
    for attend, mask, rows in [
        (ops.scaled_dot_product_attention, causal_lower_right(2, 4), [1, 1.5]),
        (ops.scaled_dot_product_attention, causal_upper_left(2, 4), [0, 0.5]),
        (ops.scaled_dot_product_attention, causal_lower_right(1, 4), [1.5, 1.5]),
        (compiled, causal_lower_right(2, 4), [1, 1.5]),
    ]:
        assert attend(q, k, v, mask)[0, :, :, 0].tolist() == [rows, rows]


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested")
@pytest.mark.parametrize("layout", [torch.jagged, torch.strided], ids=str)
def test_nested_tensors(ops, device, layout):
    rows = [
        [random(length, 2, 8, device=device) for length in lengths] for lengths in ((3, 20), (5, 2), (5, 2))
    ]
    nested = [torch.nested.as_nested_tensor(each, layout=layout).transpose(1, 2) for each in rows]
    results = ops.scaled_dot_product_attention(*nested).unbind()
    sum(each.sum() for each in results).backward()
    for got, *sample in zip(results, *rows, strict=True):
        twins = [exact(each) for each in sample]
        wanted = reference(*(each.transpose(0, 1) for each in twins))
        wanted.sum().backward()
        assert_near(got, wanted)
        assert_near(sample[2].grad, twins[2].grad)


def test_a_lazily_negated_tensor_counts_as_negative(ops, device):
    q, k, v = (random(1, 1, 5, 8, device=device) for _ in range(3))
    plain = ops.scaled_dot_product_attention(q, k, v)
    assert torch.equal(ops.scaled_dot_product_attention(q, k, torch._neg_view(v)), -plain)


def test_the_op_draws_a_seed_for_dropout_and_its_backward_uses_it(ops, device):
    q = torch.zeros(1, 1, 32, 32).to(device, torch.bfloat16)
    v = torch.eye(32).to(q)[None, None].requires_grad_()
    first, second = (ops.fmha_fwd(q, q, v, dropout=0.5)[0] for _ in range(2))
    assert not torch.equal(first, second)
    first.backward(v.detach())
    assert_near(v.grad, exact(first).mT)
    with torch.inference_mode():
        assert not torch.equal(*(ops.fmha_fwd(q, q, q + v, dropout=0.5)[0] for _ in range(2)))
    with pytest.raises(ValueError, match="dropout needs a seed"):
        ops.fmha_bwd(q, q, q, q, q, q[..., 0].float(), dropout=0.5)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ({"seqstart_q": [0, 17], "seqstart_k": [0, 17]}, {"seqstart_k": [0, 19]}, "at most 17"),
        ({"seqlen_k": [3]}, {"seqlen_k": [-1]}, r"seqlen_k\[0\] is -1"),
        ({"cache_leftpad": [17]}, {"cache_leftpad": [18]}, "keys end at 17"),
        (None, {"block_table": [[1]]}, "but k has 1 pages"),
    ],
)
@pytest.mark.parametrize("device", ["cpu"], indirect=True)
def test_lengths_on_the_cpu_are_checked_in_every_call(ops, right, wrong, message):
    def call(options):
        x = torch.zeros(1, 1, 17, 8, dtype=torch.bfloat16)
        tensors = {
            k: torch.tensor(v, dtype=torch.int32) if isinstance(v, list) else v for k, v in options.items()
        }
        return ops.fmha_fwd(x, x, x, **tensors)

    if right:
        call(right)
    with pytest.raises(ValueError, match=message):
        call((right or {}) | wrong)


def test_a_page_behind_the_window_need_not_exist(ops, device):
    v, table = counting(16, device).contiguous(), torch.tensor([[-1, 0]], dtype=torch.int32, device=device)
    q = torch.zeros_like(v[:, :, :1])
    for options in ({"mask": "b:15,0"}, {"chunk": 16}):
        assert ops.fmha_fwd(q, v, v, block_table=table, **options)[0].unique().tolist() == [7.5]


def test_a_max_seqlen_that_is_too_small_changes_no_result(ops, device):
    x, starts = random(1, 1, 150, 8, device=device), torch.tensor([0, 150], dtype=torch.int32, device=device)
    options = {"seqstart_q": starts, "seqstart_k": starts, "max_seqlen_q": 1, "max_seqlen_k": 1}
    assert_matches(lambda x: ops.fmha_fwd(x, x, x, **options)[0], lambda x: reference(x, x, x), x)


def test_a_wider_mask_is_not_rounded(ops, device):
    v, mask = counting(2, device), torch.tensor([[1000.0, 1001.0]], device=device, requires_grad=True)
    o = ops.scaled_dot_product_attention(torch.zeros_like(v[:, :, :1]), torch.zeros_like(v), v, mask)
    o[0, 0, 0, 0].backward()
    assert o.unique().tolist() == [pytest.approx(0.731, abs=0.004)]
    assert mask.grad.tolist() == [pytest.approx([-0.1966, 0.1966], abs=0.003)]
