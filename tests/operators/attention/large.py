"""Calls with several tiles a sequence and several waves of blocks, as the fast pipelines see them."""

from operators.attention.calls import Attention

_GROUP = {"queries": (1000, 1, 1537, 0, 128, 700), "keys": (1000, 77, 1537, 9, 2100, 300), "group": True}
_GROUP["num_splits"] = 1  # or the kernel would depend on the CU count, which planning does not know


def _batch(count, queries, keys):
    return {"queries": (queries,) * count, "keys": (keys,) * count}


LARGE = {
    "d64": Attention(**_batch(3, 1024, 1024), heads=(12, 12), dims=(64, 64), dtype="bf16"),
    "d64-causal": Attention(**_batch(2, 2100, 2100), heads=(9, 3), dims=(64, 64), mask="t"),
    "d64-group-window": Attention(**_GROUP, heads=(8, 4), dims=(64, 64), dtype="bf16", mask="b:300,40"),
    "d128": Attention(**_batch(3, 1000, 1111), heads=(12, 4), dims=(128, 128), dtype="bf16", layout="dense"),
    "d128-causal": Attention(**_batch(2, 2048, 2048), heads=(9, 9), dims=(128, 128), dtype="bf16", mask="t"),
    "d128-more-queries": Attention(**_batch(2, 1700, 1029), heads=(8, 2), dims=(128, 128), mask="b"),
    "d128-window": Attention(**_batch(2, 1300, 2001), heads=(8, 8), dims=(128, 128), mask="b:513,0"),
    "d128-ragged": Attention(
        (1100,) * 3, (1200, 0, 333), (1200,) * 3, heads=(6, 6), dims=(128, 128), mask="t:-1,100"
    ),
    "d128-group": Attention(**_GROUP, heads=(8, 2), dims=(128, 128), dtype="bf16"),
    "d128-group-causal": Attention(
        **_GROUP, slots=(1003, 80, 1600, 9, 2100, 301), heads=(8, 8), dims=(128, 128), mask="b"
    ),
    "d64-dropout": Attention(**_batch(3, 900, 1030), heads=(8, 8), dropout=0.2, philox=(5, 6)),
    "d64-group-alibi": Attention(**_GROUP, heads=(6, 6), bias="alibi", deterministic=True),
    "d128-alibi-dropout": Attention(
        **_batch(3, 700, 1200), heads=(8, 8), dims=(128, 128), mask="b", bias="alibi", dropout=0.4
    ),
    "d128-shared-keys": Attention(
        **_batch(3, 600, 1500), heads=(8, 8), dims=(128, 96), broadcast_kv=True, deterministic=True
    ),
    "d96-causal": Attention(**_batch(2, 1100, 1100), heads=(8, 8), dims=(96, 96), dtype="bf16", mask="t"),
    "d72-multi-query": Attention(**_batch(2, 729, 729), heads=(16, 1), dims=(72, 72)),
    "d192-causal": Attention(**_batch(2, 1100, 1300), heads=(8, 4), dims=(192, 128), dtype="bf16", mask="b"),
    "d192-group": Attention(**_GROUP, heads=(4, 4), dims=(160, 96), mask="t", deterministic=True),
    "d64-bias": Attention(**_batch(3, 500, 520), heads=(8, 8), bias="elementwise", dtype="bf16"),
    "d64-padding-mask": Attention(**_batch(3, 500, 520), heads=(8, 8), bias="elementwise", bias_by_key=True),
    "d128-bias": Attention(
        **_batch(2, 700, 1001), heads=(8, 4), dims=(128, 128), bias="elementwise", mask="b:400,0"
    ),
    "d128-cap-sinks": Attention(
        **_batch(2, 900, 1200),
        heads=(8, 2),
        dims=(128, 128),
        dtype="bf16",
        mask="b",
        softcap=30.0,
        sinks=True,
    ),
    "d128-chunks-deterministic": Attention(
        **_GROUP, heads=(8, 2), dims=(128, 128), mask="b", chunk=300, deterministic=True, strays=(5, 200)
    ),
    "d256-cap-padding": Attention(
        **_batch(2, 600, 900),
        heads=(8, 4),
        dims=(256, 256),
        softcap=2.0,
        leftpad=(333, 0),
        deterministic=True,
    ),
    "d256": Attention(**_batch(2, 1024, 1024), heads=(9, 3), dims=(256, 256), dtype="bf16"),
    "d256-causal": Attention(**_batch(2, 1501, 1501), heads=(6, 6), dims=(256, 256), dtype="bf16", mask="t"),
    "d256-alibi": Attention(
        **_batch(2, 500, 1100), heads=(8, 8), dims=(200, 256), bias="alibi", deterministic=True
    ),
    "d256-dropout": Attention(**_batch(2, 300, 900), heads=(8, 4), dims=(256, 256), mask="b", dropout=0.3),
    "d256-group-window": Attention(**_GROUP, heads=(6, 2), dims=(256, 256), mask="xt:400"),
}
