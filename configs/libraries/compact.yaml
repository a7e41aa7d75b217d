# Serves every call that `full` does, with the traits outside `keep` collapsed by "serves".
# Keeping `pipeline` keeps the fast pipelines; `unaligned` and `vector` spare aligned calls the element-wise fallback.
version: 1
extends: full
tuning: []  # winners would add instances
operators:
  fmha_fwd: &attention
    # These serve the other head dims' rare calls with a cap, and decoding's 96 and 192.
    where: hdim in [128, 256] or not (softcap or (kernel == 'fmha_fwd_splitkv' and hdim > 64))
    smallest: {keep: [pipeline, dtype, hdim, mode, bias, unaligned, softcap]}
  fmha_bwd:
    <<: *attention
    where: hdim in [128, 256] or not softcap
  add_rmsnorm2d_rdquant:
    smallest: {keep: [dtype, vector]}
  gemm:
    smallest: {keep: [pipeline, tile, split_k, dtype, unaligned]}
  contraction:
    smallest: {keep: [pipeline, dtype, unaligned]}
