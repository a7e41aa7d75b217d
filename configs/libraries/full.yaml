# Every trait combination, with the default choices and those that won on an H100.
version: 1
request: true
tuning: ../tuning/sm_90a.yaml
operators:
  fmha_fwd:
  fmha_bwd:
  fmha_fwd_appendkv:
  add_rmsnorm2d_rdquant:
  gemm:
  contraction:
