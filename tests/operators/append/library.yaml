version: 1
operators:
  fmha_fwd_appendkv:
