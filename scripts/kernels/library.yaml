# The part of `full` that the benchmark's calls reach.
version: 1
extends: full
operators:
  fmha_fwd:
    traits: &attention
      dtype: bf16
      hdim: [64, 128, 256]
      mode: batch
      bias: none
      dropout: none
      pad_hdim_q: false
      pad_hdim_v: false
      unaligned: false
    where: lse and v_layout == 'row' and not paged
  fmha_bwd:
    traits: {<<: *attention, deterministic: false}
  add_rmsnorm2d_rdquant:
    traits: {dtype: bf16, quant: int8, save_x: true}
  gemm:
    traits: {dtype: bf16, a_layout: row, b_layout: col, unaligned: false}
    where: pipeline != 'portable' or not (pad_n or pad_k)
  contraction:
    traits: {dtype: bf16, unaligned: false}
    where: pipeline == 'wgmma' or not (pad_n or pad_k or pad_o)
