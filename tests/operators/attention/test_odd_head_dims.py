"""Head dims 96 and 192, which are built only with every pad, meet each value of the other traits."""

from dataclasses import replace

import pytest
from operators.attention.calls import drawn
from operators.harness import AMD, GPU, on

PADDED = dict.fromkeys(["pad_seqlen_q", "pad_seqlen_k", "pad_hdim_q", "pad_hdim_v"], True)
NAMES = ("dtype", "mode", "mask", "bias", "dropout", "softcap")
# The values of NAMES, then the forward's own traits and the backward's.
ROWS = [
    (("fp16", "batch", False, "none", "stored", False), {"lse": False}, {}),
    (("bf16", "group", True, "elementwise", "on", False), {"lse": True}, {"bias_grad": True}),
    (("bf16", "batch", True, "alibi", "none", True), {"lse": True, "paged": True}, {"deterministic": True}),
]
DIMS = {96: [(96, 96), (72, 88), (80, 24)], 192: [(192, 128), (136, 72), (184, 120)]}


def cases(direction):
    for hdim, sizes in DIMS.items():
        for row, ((values, forward, backward), dims) in enumerate(zip(ROWS, sizes, strict=True)):
            traits = {"hdim": hdim, "unaligned": False, **PADDED, **dict(zip(NAMES, values, strict=True))}
            traits |= backward if direction == "bwd" else forward
            traits["softcap"] &= (direction, hdim) != ("bwd", 192)  # which head dim 256 serves
            call = drawn(traits, seed=hdim + row, backward=direction == "bwd")
            yield replace(call, dims=dims).case(direction, f"{direction}-d{hdim}-pair{row}")


def decoding_cases():
    for hdim, sizes in DIMS.items():
        for row, ((values, forward, _), dims) in enumerate(zip(ROWS, sizes, strict=True)):
            traits = {"hdim": hdim, "unaligned": False, **PADDED, **dict(zip(NAMES, values, strict=True))}
            call = drawn(traits | forward | {"dropout": "none"}, seed=hdim + row, decode=True)
            yield replace(call, dims=dims).case("fwd", f"decode-d{hdim}-pair{row}")


FORWARD, BACKWARD, DECODE = list(cases("fwd")), list(cases("bwd")), list(decoding_cases())


@pytest.mark.parametrize(("target", "case"), on(FORWARD + BACKWARD + DECODE, AMD) + on(DECODE, GPU))
def test_it_matches_the_reference(bench, case):
    bench.verify(case)
