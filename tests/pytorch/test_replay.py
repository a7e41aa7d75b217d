"""A call is bound once for each layout, and later ones must still be right."""

import pytest
from torch_checks import assert_near, exact, random, torch

from kernelmill import NoInstanceError
from kernelmill.library.calls import Operator

reference = torch.nn.functional.scaled_dot_product_attention


def test_a_layout_is_bound_once_even_if_its_first_call_repeats_a_tensor(ops, device, monkeypatch):
    q, k, v = (random(1, 2, 20, 8, device=device) for _ in range(3))
    ops.scaled_dot_product_attention(q, q, q).sum().backward()
    monkeypatch.delattr(Operator, "prepare")
    o, twins = ops.scaled_dot_product_attention(q, k, v), [exact(each) for each in (q, k, v)]
    wanted = reference(*twins)
    assert_near(o, wanted)
    assert_near(torch.autograd.grad(o.sum(), k)[0], torch.autograd.grad(wanted.sum(), twins[1])[0])


def test_other_strides_scalars_and_alignments_are_other_layouts(ops, device):
    x = random(1, 8, 8, 8, device=device)
    for v, scale in [(x, 1.0), (x.transpose(1, 2), 1.0), (x, 0.1)]:
        assert_near(
            ops.scaled_dot_product_attention(x, x, v, scale=scale),
            reference(*map(exact, (x, x, v)), scale=scale),
        )
    with pytest.raises(NoInstanceError):
        ops.scaled_dot_product_attention(x, x, random(513, device=device)[1:].view_as(x), scale=0.1)


def test_modes_and_the_profiler_still_see_the_op(ops, device):
    x = random(1, 1, 8, 8, device=device).detach()
    graph = torch.fx.experimental.proxy_tensor.make_fx(lambda x: ops.scaled_dot_product_attention(x, x, x))(x)
    assert ops.fmha_fwd in [node.target for node in graph.graph.nodes]
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        ops.scaled_dot_product_attention(x, x, x)
    assert "kernelmill::fmha_fwd" in [event.name for event in profile.events()]
