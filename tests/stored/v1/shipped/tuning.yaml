version: 1
target: emu-gfx942
device: emulator
kernels:
  add_rmsnorm2d_rdquant:
    operator: add_rmsnorm2d_rdquant
    source: sd14826c3d4a4d6b
    calls:
    - traits: {dtype: fp16, quant: int8, save_x: true}
      winners:
      - {sizes: {m: 2, n: 512}, instance: add_rmsnorm2d_rdquant_fp16_int8_savex_pn_onepass_t128_r1_v8_x1}
  contraction:
    operator: contraction
    source: scb6b1680e5ddcba
    calls:
    - traits: {a_layout: packed, b0_layout: packed, b1_layout: packed, c_layout: packed, dtype: fp16}
      winners:
      - {sizes: {row_tiles: 1, n: 16, k: 16, o: 16}, instance: contraction_fp16_pm_pn_pk_po_64x64x64x128_s1_w4_m16k16t_streamed}
  fmha_bwd_dq_dk_dv:
    operator: fmha_bwd
    source: s900d27483c6208e
    calls:
    - traits: {bias: none, bias_grad: false, deterministic: false, dropout: none, dtype: fp16, hdim: 32, mask: true, mode: batch}
      winners:
      - {sizes: {batch_heads: 1, seqlen_q: 40, seqlen_k: 40}, instance: fmha_bwd_dq_dk_dv_fp16_d32_batch_mask_pq_pk_pd_pv_32x64_w4_m16k16t_o1}
  fmha_fwd:
    operator: fmha_fwd
    source: s93739491c0dc48f
    calls:
    - traits: {bias: none, dropout: none, dtype: fp16, hdim: 32, lse: true, mask: true, mode: batch, v_layout: row}
      winners:
      - {sizes: {batch_heads: 1, seqlen_q: 40, seqlen_k: 40}, instance: fmha_fwd_fp16_d32_batch_mask_lse_psq_psk_pdq_pdv_128x32_w4_m32k16sbt_o1}
  fmha_fwd_splitkv:
    operator: fmha_fwd
    source: s6a6dc0183b3f2b2
    calls:
    - traits: {bias: none, dtype: fp16, hdim: 32, mask: true, mode: batch, paged: false, v_layout: row}
      winners:
      - {sizes: {batch_heads: 2, seqlen_q: 1, seqlen_k: 70}, instance: fmha_fwd_splitkv_fp16_d32_batch_mask_pdq_pdv_16x64_w4_s1_m16k16t}
  gemm:
    operator: gemm
    source: s31752b72bf3c9ee
    calls:
    - traits: {a_layout: row, b_layout: col, dtype: fp16}
      winners:
      - {sizes: {m: 8, columns: 64, k: 32}, instance: gemm_fp16_arow_bcol_pm_pn_pk_16x64x128_s2_w4_m16k32t}
