# A taste of every operator, built in about a minute. `smallest` picks padded instances, and a head dim
# serves the smaller ones too, so these few take most plain calls.
version: 1
operators:
  fmha_fwd:
    traits: {mode: batch, bias: none, dropout: none, v_layout: row, paged: false}
    subsets:
      - {kernels: fmha_fwd, traits: {hdim: [64, 128]}}
      - {traits: {hdim: 128}}
    smallest: {keep: [hdim, unaligned]}
  fmha_bwd:
    traits: {hdim: 128, mode: batch, bias: none, dropout: none}
    smallest: {keep: [unaligned]}
  fmha_fwd_appendkv:
    traits: {dtype: [fp16, bf16]}
    smallest: true
  add_rmsnorm2d_rdquant:
    smallest: {keep: [vector]}
  gemm:
    traits: {dtype: [fp16, bf16], a_layout: row}
    smallest: {keep: [pipeline, unaligned]}
  contraction:
    smallest: {keep: [pipeline, unaligned]}
