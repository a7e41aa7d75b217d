"""The seeded random attention cases, which between them take every pair of each kernel's trait values."""

from operators.attention.calls import drawn
from operators.pairwise import pairwise

FLAG = (False, True)
COMMON = {
    "dtype": ("fp16", "bf16"),
    "hdim": (32, 64, 128, 256),
    "mode": ("batch", "group"),
    "mask": FLAG,
    "bias": ("none", "elementwise", "alibi"),
    "pad_hdim_q": FLAG,
    "pad_hdim_v": FLAG,
    "unaligned": FLAG,
    "softcap": FLAG,
}
CACHE_TYPES = ("fp16", "bf16", "fp16_fp8", "bf16_fp8")
TILED = {**COMMON, "dropout": ("none", "on", "stored"), "pad_seqlen_q": FLAG, "pad_seqlen_k": FLAG}


def _cap_exists(softcap, mask, **traits):
    """A soft cap is built only in the instances that serve the most calls."""
    return not softcap or (mask and all(on for name, on in traits.items() if name.startswith(("pad", "lse"))))


def _tiled_exists(mode, unaligned, pad_seqlen_q, pad_seqlen_k, pad_hdim_q, pad_hdim_v, **_):
    rows_padded = pad_seqlen_q and pad_seqlen_k
    return (mode == "batch" or rows_padded) and (not unaligned or (rows_padded and pad_hdim_q and pad_hdim_v))


def _forward_exists(v_layout, paged, **rest):
    checks = [on for name, on in rest.items() if name.startswith(("pad", "lse", "mask"))]
    if paged and rest["bias"] != "none" and not rest["softcap"]:
        return False
    if paged and not (
        all(checks) and rest["dropout"] == "none" and v_layout == "row" and not rest["unaligned"]
    ):
        return False
    return _tiled_exists(**rest) and (v_layout == "row" or rest["mode"] == "batch" or rest["unaligned"])


def _backward_exists(bias_grad, **rest):
    return _tiled_exists(**rest) and (not bias_grad or rest["bias"] == "elementwise")


def _decode_exists(dtype, mask, v_layout, unaligned, pad_hdim_q, pad_hdim_v, hdim, bias, softcap, **_):
    built_for_fp8 = hdim >= 128 if softcap else hdim >= 64 and bias == "none" and not unaligned
    if dtype.endswith("_fp8") and not (mask and pad_hdim_q and built_for_fp8):
        return False
    return pad_hdim_q == pad_hdim_v and (pad_hdim_q or not unaligned) and (v_layout == "row" or unaligned)


def _cases(direction, stem, axes, exists, **options):
    return [
        drawn(traits, seed=number, **options).case(direction, f"{stem}{number:02}")
        for number, traits in enumerate(
            pairwise(axes, lambda **row: exists(**row) and _cap_exists(**row), seed=0)
        )
    ]


FORWARD = _cases(
    "fwd", "pair", {**TILED, "lse": FLAG, "v_layout": ("row", "col"), "paged": FLAG}, _forward_exists
)
BACKWARD = _cases(
    "bwd", "pair", {**TILED, "bias_grad": FLAG, "deterministic": FLAG}, _backward_exists, backward=True
)
DECODE = _cases(
    "fwd",
    "decode",
    {**COMMON, "dtype": CACHE_TYPES, "v_layout": ("row", "col"), "paged": FLAG},
    _decode_exists,
    decode=True,
)
