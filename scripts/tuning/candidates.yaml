# What can win on an H100: the defaults, and the choices near them. Padded instances stand for their unpadded
# siblings, and bf16 for fp16.
version: 1
targets: [sm_90a]
operators:
  fmha_fwd:
    traits: &attention
      dtype: bf16
      hdim: [64, 128, 256]
      mode: batch
      bias: none
      dropout: none
      pad_seqlen_q: true
      pad_seqlen_k: true
      pad_hdim_q: false
      pad_hdim_v: false
      unaligned: false
    where: lse and v_layout == 'row' and not paged
    subsets:
      - {kernels: [fmha_fwd, fmha_fwd_combine]}
      - kernels: fmha_fwd
        choices: all
        where: (tile == '64x64' and q_in == 'registers' and blocks_per_cu == 2) if pipeline == 'portable' else (stages == 2 or tile.n == 128)
      - {kernels: fmha_fwd_splitkv, choices: all, where: not mask and stages <= 3 and tile.n >= 32 and (pipeline == 'tma' or stages == 3)}
  fmha_bwd:
    traits: {<<: *attention, deterministic: false}
    subsets:
      - {}
      - {kernels: fmha_bwd_dq_dk_dv, choices: all, where: "stages == 2 if pipeline == 'wgmma' else (tile == '64x64' and warps == 8 and blocks_per_cu == 1)"}
  add_rmsnorm2d_rdquant:
    traits: {dtype: bf16, quant: int8, save_x: true, pad_n: true}
    choices: all
    where: vector == 8
  gemm:
    traits: {dtype: [bf16, fp8, int8], pad_m: true, pad_n: true, pad_k: true, unaligned: false}
    where: (a_layout == 'row' and b_layout == 'col') or (dtype == 'bf16' and b_layout == 'row')
  contraction:
    traits: {dtype: bf16, pad_m: true, pad_n: true, pad_k: true, pad_o: true, unaligned: false}
    subsets:
      - {}
      - {choices: all, where: "pipeline == 'wgmma' and (stages == 2 or (stages == 3 and tile.n == 128 and cluster == 1))"}
