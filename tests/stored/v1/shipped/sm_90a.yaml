version: 1
target: sm_90a
device: NVIDIA H100 80GB HBM3
kernels:
  add_rmsnorm2d_rdquant:
    operator: add_rmsnorm2d_rdquant
    source: s11df87ec9724274
    calls:
    - traits: {}
      winners:
      - {sizes: {m: 8, n: 128}, instance: add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t16_r16_v8_x1}
      - {sizes: {m: 8, n: [256, 512, 768, 1024]}, instance: add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t128_r1_v8_x1}
  contraction:
    operator: contraction
    source: s0b1e5aa3ea9e2b5
    calls:
    - traits: {a_layout: packed, b0_layout: packed, b1_layout: packed, c_layout: packed}
      winners:
      - {sizes: {row_tiles: [11, 22, 33, 44, 66, 77, 99, 165, 198, 264, 330, 1056], n: 256, k: 64, o: 64}, instance: contraction_bf16_pm_pn_pk_po_wgmma_128x128x64x64_s2_c1}
      - {sizes: {row_tiles: [132, 396, 528], n: 256, k: 64, o: 64}, instance: contraction_bf16_pm_pn_pk_po_wgmma_128x128x64x64_s3_c1}
  fmha_bwd_dq_dk_dv:
    operator: fmha_bwd
    source: sb2383a11bc2cca4
    calls:
    - traits: {bias: none, bias_grad: false, deterministic: false, dropout: none, hdim: 128, mask: false, mode: batch}
      winners:
      - {sizes: {batch_heads: 8, seqlen_q: 1024, seqlen_k: 1024}, instance: fmha_bwd_dq_dk_dv_bf16_d128_batch_pq_pk_wgmma_64x128_s2}
  fmha_fwd:
    operator: fmha_fwd
    source: s5bc291ae1d4d943
    calls:
    - traits: {bias: none, dropout: none, hdim: 128, mask: false, mode: batch, v_layout: row}
      winners:
      - {sizes: {batch_heads: [8, 1024], seqlen_q: 64, seqlen_k: 64}, instance: fmha_fwd_bf16_d128_batch_lse_psq_psk_wgmma_128x64_s2}
      - {sizes: {batch_heads: [16, 32, 64, 80, 96, 128, 160, 192, 256], seqlen_q: 64, seqlen_k: 64}, instance: fmha_fwd_bf16_d128_batch_lse_psq_psk_64x64_w4_mma_o2}
  fmha_fwd_combine:
    operator: fmha_fwd
    source: sbf881bfee045a7b
    calls:
    - traits: {hdim: 128, mode: batch}
      winners:
      - {sizes: {batch_heads: [8, 16, 32, 48, 64, 96, 128, 192, 256, 512], seqlen_q: 1, seqlen_k: 128}, instance: fmha_fwd_combine_bf16_d128_batch_t256}
      - {sizes: {batch_heads: [8, 16, 32, 48, 64, 96, 128, 192, 256, 512, 1024], seqlen_q: 1, seqlen_k: 256}, instance: fmha_fwd_combine_bf16_d128_batch_t256}
  fmha_fwd_splitkv:
    operator: fmha_fwd
    source: sa96c73ba785906f
    calls:
    - traits: {bias: none, hdim: 128, mode: batch, v_layout: row}
      winners:
      - {sizes: {batch_heads: [8, 32, 48, 96], seqlen_q: 1, seqlen_k: 128}, instance: fmha_fwd_splitkv_bf16_d128_batch_tma_16x64_w4_s3_mma}
      - {sizes: {batch_heads: 16, seqlen_q: 1, seqlen_k: 128}, instance: fmha_fwd_splitkv_bf16_d128_batch_16x64_w4_s3_mma}
  gemm:
    operator: gemm
    source: sd7a0c72b2836a06
    calls:
    - traits: {a_layout: row, b_layout: col}
      winners:
      - {sizes: {m: [16, 20, 32, 40, 48, 56, 112, 128, 192, 384, 448, 512, 640, 896, 1024, 1664], columns: 64, k: 512}, instance: gemm_bf16_arow_bcol_pm_pn_pk_16x32x256_s4_w4_mma}
      - {sizes: {m: [64, 80, 96, 160, 320, 768], columns: 64, k: 512}, instance: gemm_bf16_arow_bcol_pm_pn_pk_16x32x256_s6_w4_mma}
