# The part of `tuning` that can win on an H100: its defaults, and the choices near them. Padded instances
# stand for their unpadded siblings, and bf16 for fp16, of which some is built to check that.
version: 1
extends: tuning
targets: [sm_90a]
tuning: []
operators:
  fmha_fwd:
    where: pad_seqlen_q and (dtype == 'bf16' or (kernel == 'fmha_fwd' and hdim == 128))
    subsets:
      - {kernels: fmha_fwd, choices: default}
      - {kernels: fmha_fwd, where: "pipeline == 'wgmma' or (tile == '64x64' and q_in == 'registers' and blocks_per_cu == 2)"}
      - {kernels: [fmha_fwd_splitkv, fmha_fwd_combine], where: not mask and (pipeline == 'tma' or stages <= 3)}
  fmha_bwd:
    where: pad_seqlen_q and dtype == 'bf16'
    subsets:
      - {choices: default}
      - {kernels: fmha_bwd_dq_dk_dv, where: "pipeline == 'wgmma' or (tile.n == 64 and warps == 8 and blocks_per_cu == 1)"}
      - {kernels: [fmha_bwd_dot_do_o, fmha_bwd_convert_dq], where: block_size == 128 and blocks_per_cu == 2}
  add_rmsnorm2d_rdquant:
    where: pad_n and dtype == 'bf16' and vector == 8
  gemm:
    where: pad_m
    subsets:
      - {choices: default}
      - {where: pipeline == 'wgmma' and (stages >= 6 or (stages == 4 and tile.m >= 128))}
      - {where: pipeline == 'portable' and dtype == 'bf16' and tile.m <= 64 and tile.m * tile.n <= 4096 and stages == 6}
  contraction:
    where: pad_m and dtype == 'bf16'
    subsets:
      - {choices: default}
      - {where: pipeline == 'wgmma' or (tile.m == 64 and stages == 2 and a_in == 'registers')}
