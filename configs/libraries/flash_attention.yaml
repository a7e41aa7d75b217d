# What the flash_attention package needs: fp16 and bf16, no bias or ALiBi, no stored random values.
version: 1
tuning: ../tuning/sm_90a.yaml
operators:
  fmha_fwd:
    traits: {dtype: [fp16, bf16], bias: none, dropout: [none, on]}
  fmha_bwd:
    traits: {dtype: [fp16, bf16], bias: none, dropout: [none, on]}
  fmha_fwd_appendkv:
    traits: {dtype: [fp16, bf16]}
