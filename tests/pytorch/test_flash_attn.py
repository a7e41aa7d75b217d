"""kernelmill.flash_attn against plain attention in float64."""

from functools import partial

import pytest
from torch_checks import assert_matches, assert_near, exact, random, torch

from kernelmill import flash_attn as flash

pytestmark = pytest.mark.usefixtures("ops")


def scores(q, k, causal=False, window_size=(-1, -1), softmax_scale=None, softcap=0.0):
    """Of one sequence, whose tensors are [seq, head, dim]."""
    found = torch.einsum("ihd,jhd->hij", q, k.repeat_interleave(q.shape[1] // k.shape[1], 1))
    found = found * (softmax_scale or q.shape[-1] ** -0.5)
    found = softcap * (found / softcap).tanh() if softcap else found
    ahead = torch.arange(len(k)) - torch.arange(len(q))[:, None] - (len(k) - len(q))
    left, right = window_size[0], 0 if causal else window_size[1]
    return found.masked_fill(((left >= 0) & (ahead < -left)) | ((right >= 0) & (ahead > right)), -torch.inf)


def one(q, k, v, **options):
    weights = scores(q, k, **options).softmax(-1)
    return torch.einsum("hij,jhd->ihd", weights, v.repeat_interleave(q.shape[1] // v.shape[1], 1))


def batched(q, k, v, **options):
    return torch.stack([one(*each, **options) for each in zip(q, k, v, strict=True)])


def end_to_end(q, k, v, starts_q, starts_k, *_, **options):
    parts = (x.split(starts.diff().tolist()) for x, starts in ((q, starts_q), (k, starts_k), (v, starts_k)))
    return torch.cat([one(*each, **options) for each in zip(*parts, strict=True)])


def int32(values, device):
    return torch.tensor(values, dtype=torch.int32, device=device)


@pytest.mark.parametrize(
    ("hdim", "options"),
    [
        (16, {"softcap": 2.0}),
        (11, {"causal": True}),
        (16, {"window_size": torch.tensor([3, 2]), "softmax_scale": 0.4}),
    ],
)
def test_batches(device, hdim, options):
    q, kv, qkv = (random(2, *shape, hdim, device=device) for shape in ((18, 4), (21, 2, 2), (18, 3, 2)))
    assert_matches(flash.flash_attn_func, batched, q, *kv.unbind(2), **options)
    assert_matches(
        flash.flash_attn_kvpacked_func, lambda q, kv, **o: batched(q, *kv.unbind(2), **o), q, kv, **options
    )
    assert_matches(flash.flash_attn_qkvpacked_func, lambda x, **o: batched(*x.unbind(2), **o), qkv, **options)


def test_compiles_whole_with_dynamic_shapes(device):
    compiled = torch.compile(flash.flash_attn_func, backend="aot_eager", fullgraph=True, dynamic=True)
    tensors = [random(2, 18, 3, 16, device=device) for _ in range(3)]
    assert_matches(compiled, batched, *tensors, window_size=(5, 4), softcap=2.0)


def test_sequences_end_to_end(device):
    q, kv, qkv = (random(*shape, 16, device=device) for shape in ((23, 4), (30, 2, 2), (23, 3, 2)))
    starts_q, starts_k = int32([0, 3, 3, 23], device), int32([0, 5, 9, 30], device)
    lengths = (starts_q, starts_k, torch.tensor(20), 21)
    assert_matches(flash.flash_attn_varlen_func, end_to_end, q, *kv.unbind(1), *lengths, causal=True)
    unpacked = lambda q, kv, *rest: end_to_end(q, *kv.unbind(1), *rest)  # noqa: E731
    assert_matches(flash.flash_attn_varlen_kvpacked_func, unpacked, q, kv, *lengths)
    unpacked = lambda qkv, starts, _: end_to_end(*qkv.unbind(1), starts, starts)  # noqa: E731
    assert_matches(flash.flash_attn_varlen_qkvpacked_func, unpacked, qkv, starts_q, 20)


def test_lse_and_no_weights(device):
    q, starts = random(1, 18, 2, 16, device=device), int32([0, 18], device)
    wanted = scores(exact(q)[0], exact(q)[0]).logsumexp(-1)
    _, lse, weights = flash.flash_attn_func(q, q, q, return_attn_probs=True)
    assert weights is None
    assert_near(lse, wanted[None])
    assert_near(
        flash.flash_attn_varlen_func(
            *q.expand(3, -1, -1, -1), starts, starts, 18, 18, return_attn_probs=True
        )[1],
        wanted,
    )


def test_dropout_is_new_in_each_call_and_follows_the_generator(device):
    q = random(1, 18, 2, 16, device=device)
    attend = partial(flash.flash_attn_func, q, q, q, dropout_p=0.5, deterministic=True)
    torch.manual_seed(1)
    first, second = attend(), attend()
    torch.manual_seed(1)
    assert torch.equal(attend(), first)
    assert not torch.equal(first, second)
    compiled = torch.compile(lambda: attend(), backend="aot_eager", fullgraph=True)
    assert not torch.equal(compiled(), compiled())


def test_unpadding_and_padding(device):
    x, mask = random(2, 3, 4, device=device), torch.tensor([[1, 1, 0], [0, 1, 0]], device=device)
    rows, places, starts, longest, used = flash.unpad_input(
        x, mask, torch.tensor([[0, 0, 0], [0, 0, 1]]).to(mask)
    )
    assert (places.tolist(), starts.tolist(), longest, used.tolist()) == ([0, 1, 4, 5], [0, 2, 4], 2, [2, 1])
    assert (starts.dtype, used.dtype) == (torch.int32, torch.int32)
    rows, places, *_ = flash.unpad_input(x, mask)
    assert torch.equal(flash.pad_input(rows, places, 2, 3), x * mask[..., None])


def turned(x, angles):
    pairs = torch.view_as_complex(x.unflatten(-1, (-1, 2)).contiguous())
    return torch.view_as_real(pairs * torch.polar(torch.ones_like(angles), angles)[:, None]).flatten(-2)


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("layout", ["contiguous", "indexed", "paged"])
@torch.no_grad()
def test_decoding_appends_rotates_and_attends(device, layout, compiled):
    causal, lengths = layout != "indexed", [5, 17]
    q, k, v = (random(2, 3, heads, 16, device=device) for heads in (4, 2, 2))
    caches, angles = random(2, 3, 24, 2, 16, device=device).detach(), torch.rand(24, 8).double() * 6
    entries, options = [0, 1], {}
    if layout == "indexed":
        entries, options = [2, 0], {"cache_batch_idx": int32([2, 0], device)}
    wanted, given = exact(caches), caches
    if layout == "paged":
        given, options = caches.view(2, 9, 8, 2, 16), {"block_table": int32([[0, 1, 2], [3, 4, 5]], device)}
    decode = flash.flash_attn_with_kvcache
    decode = torch.compile(decode, backend="aot_eager", fullgraph=True) if compiled else decode
    given = [each.clone() for each in given]
    rotary = angles.cos().to(q), angles.sin().to(q)
    o = decode(q, *given, k, v, *rotary, int32(lengths, device), causal=causal, **options)
    for i, (entry, length) in enumerate(zip(entries, lengths, strict=True)):
        new = slice(length, length + 3)
        wanted[0, entry, new], wanted[1, entry, new] = turned(exact(k)[i], angles[new]), exact(v)[i]
        queries = turned(exact(q)[i], angles[new] if causal else angles[[length] * 3])
        assert_near(o[i], one(queries, *wanted[:, entry, : new.stop], causal=causal))
    assert_near(torch.stack(given).view_as(caches), wanted)


def test_left_padding_of_a_cache(device):
    q, cache = random(2, 1, 2, 16, device=device).detach(), random(2, 9, 1, 16, device=device).detach()
    o = flash.flash_attn_with_kvcache(q, cache, cache, cache_seqlens=8, cache_leftpad=int32([0, 5], device))
    for i, first in enumerate([0, 5]):
        assert_near(o[i], one(exact(q)[i], *[exact(cache)[i, first:8]] * 2))


def test_pages_under_sequences_end_to_end(device):
    q, pages = random(7, 2, 16, device=device).detach(), random(2, 4, 8, 1, 16, device=device).detach()
    lengths = int32([0, 2, 7], device), int32([0, 11, 27], device), 5, 16
    o = flash.flash_attn_varlen_func(
        q, *pages, *lengths, causal=True, block_table=int32([[3, 1], [0, 2]], device)
    )
    keys = torch.cat(
        [exact(pages)[:, [3, 1]].flatten(1, 2)[:, :11], exact(pages)[:, [0, 2]].flatten(1, 2)], 1
    )
    assert_near(o, end_to_end(exact(q), *keys, *lengths, causal=True))


def test_the_append_op_declares_what_it_writes(ops, device):
    k_cache, v_cache, k = (random(1, 1, rows, 8, device=device).detach() for rows in (4, 4, 1))
    torch.library.opcheck(ops.fmha_fwd_appendkv, (k_cache, v_cache, k, k, int32([1], device)))
    loss = (random(8, device=device) * k_cache).sum()
    ops.fmha_fwd_appendkv(k_cache, v_cache, k, k, int32([1], device))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
