"""fmha_fwd_appendkv."""
