# Every trait combination, with the default choices.
version: 1
operators:
  fmha_fwd:
  fmha_bwd:
  add_rmsnorm2d_rdquant:
  gemm:
  contraction:
