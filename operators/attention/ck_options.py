"""The options of CK's attention examples that are no part of a problem here."""

from kernelmill.profile import ForeignOption, lacking

_FP8 = "fp8 attention with scales for q, k and v"

BACKWARD = (lacking("s_qpad", "query slots that are longer than their sequences", "-1"),)
FORWARD = (
    *BACKWARD,
    lacking("q_eff_lens", "a query length for each sequence in batch mode", "", "-1"),
    ForeignOption("init_sink", "sinks of a given value", {"0": {}, "1": {"sinks": "1"}}),
    lacking("s_knew", "appending to the cache (the job of fmha_fwd_appendkv)"),
    lacking("cache_batch_idx", "an index into the cache's batch (fmha_fwd_appendkv takes one)"),
    lacking("rotary_dim", "rotary embedding (the job of fmha_fwd_appendkv)", "0", "-1"),
    ForeignOption("rotary_interleaved", "matters only with -rotary_dim"),
    lacking("squant", _FP8, "0", "auto"),
    lacking("qscale", _FP8, "n", "0"),
    *(ForeignOption(f"range_{tensor}", "matters only with -squant=1") for tensor in "qkvpo"),
)
