# The library to trace: the part of `full` for one dtype and head dim, and for plain, aligned calls.
version: 1
extends: full
only: dtype == 'bf16' and not unaligned
operators:
  fmha_fwd:
    traits: &attention {hdim: 64, mode: batch, bias: none, dropout: none, pad_hdim_q: false, pad_hdim_v: false}
    where: v_layout == 'row' and not paged
  fmha_bwd:
    traits: {<<: *attention, mask: true, deterministic: false}
  add_rmsnorm2d_rdquant:
    traits: {quant: int8, save_x: true}
  gemm:
    where: (a_layout == 'row' or b_layout == 'row') and (pipeline == 'wgmma' or not (pad_n or pad_k))
  contraction: false
