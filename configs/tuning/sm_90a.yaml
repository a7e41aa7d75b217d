version: 2
target: sm_90a
device: NVIDIA H100 80GB HBM3
kernels:
  add_rmsnorm2d_rdquant:
    operator: add_rmsnorm2d_rdquant
    source: scb50bc66a3383fa
    calls:
    - traits: {}
      fit:
        facts: {m: [1, 16312], n: [128, 20096], alignment: [8, 8]}
        factors:
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t16_r16_v8_x1: {start: 0.939, lanes: 1.37, waits: 0.0562, memory: 0.351, streaming: 0.209}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t16_r16_v8_x4: {start: 1.04, lanes: 0.198, waits: 0.0512, memory: 0.776, streaming: 0.209}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t64_r4_v8_x2: {start: 1.01, lanes: 0.972, waits: 0.0593, memory: 0.938, streaming: 0.209}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t128_r2_v8_x2: {start: 0.989, lanes: 1.49, waits: 0.0605, memory: 0.939, streaming: 0.209}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t256_r1_v8_x2: {start: 0.958, lanes: 1.61, waits: 0.406, memory: 1.03, streaming: 0.784}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t128_r1_v8_x5: {start: 0.987, lanes: 1.31, waits: 0.0707, memory: 1.05, streaming: 0.209}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t256_r1_v8_x4: {start: 0.94, lanes: 1.89, waits: 0.0217, memory: 1.18, streaming: 0.524}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t128_r1_v8_x1: {start: 0.964, lanes: 1.21, waits: 0.053, memory: 0.893, streaming: 0.209}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t128_r1_v8_x3: {start: 0.979, lanes: 1.12, waits: 0.0633, memory: 0.972, streaming: 0.209}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t256_r1_v8_x3: {start: 0.944, lanes: 1.93, waits: 0.0701, memory: 0.986, streaming: 0.209}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t512_r1_v8_x3: {start: 0.798, lanes: 3.67, waits: 0.0505, memory: 1.02, streaming: 0.209}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t512_r1_v8_x4: {start: 0.832, lanes: 2.87, waits: 0.0327, memory: 0.957, streaming: 0.0126}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t256_r1_v8_x5: {start: 0.931, lanes: 2.09, waits: 0.0539, memory: 1.06, streaming: 0.209}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t512_r1_v8_x5: {start: 0.809, lanes: 2.97, waits: 0.045, memory: 0.842, streaming: 0.209}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_threepass_t512_r1_v8_x2: {start: 0.916, lanes: 2.29, waits: 0.0142, memory: 1.82, streaming: 0.306}
      winners: []
  contraction:
    operator: contraction
    source: sfb1d3750245b716
    calls:
    - traits: {a_layout: packed, b0_layout: packed, b1_layout: packed, c_layout: packed}
      fit:
        facts: {g: [1, 62], m: [259, 3769], row_tiles: [3, 1275], n: [256, 4040], k: [64, 256], o: [64, 256], aligned: [1, 1], mappable: [1, 1]}
        factors:
          contraction_bf16_pm_pn_pk_po_wgmma_128x128x64x64_s3_c1: {start: 1.48, products: 0.584, loads: 0.6, waits: 0.593, tiles: 0.168, memory: 0.505}
          contraction_bf16_pm_pn_pk_po_wgmma_128x128x128x64_s3_c1: {start: 1.49, products: 0.645, loads: 0.614, waits: 0.601, tiles: 0.135, memory: 0.678}
          contraction_bf16_pm_pn_pk_po_wgmma_128x128x64x128_s2_c1: {start: 1.53, products: 0.612, loads: 0.607, waits: 0.598, tiles: 0.192, memory: 0.655}
          contraction_bf16_pm_pn_pk_po_wgmma_128x128x128x128_s2_c1: {start: 1.42, products: 0.661, loads: 0.618, waits: 0.602, tiles: 0.295, memory: 0.762}
          contraction_bf16_pm_pn_pk_po_wgmma_128x64x256x128_s2_c1: {start: 0.977, products: 0.709, loads: 0.627, waits: 0.606, tiles: 1.19, memory: 0.986}
          contraction_bf16_pm_pn_pk_po_wgmma_128x128x64x64_s2_c1: {start: 1.43, products: 0.625, loads: 0.61, waits: 0.599, tiles: 0.13, memory: 0.767}
      winners: []
  fmha_bwd_dq_dk_dv:
    operator: fmha_bwd
    source: s58e6aa5cb902693
    calls:
    - traits: {bias: none, bias_grad: false, deterministic: false, dropout: none, hdim: 128, mask: false, mode: batch, softcap: false}
      fit:
        facts: {batch_heads: [16, 240], seqlen_q: [73, 4932], seqlen_k: [73, 4932], hdim_q: [128, 128], hdim_v: [128, 128], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0]}
        factors:
          fmha_bwd_dq_dk_dv_bf16_d128_batch_pq_pk_wgmma_64x128_s2: {start: 1.48, products: 0.906, waits: 0.967, tiles: 0.986, memory: 0.705}
      winners: []
    - traits: {bias: none, bias_grad: false, deterministic: false, dropout: none, hdim: 128, mask: true, mode: batch, softcap: false}
      fit:
        facts: {batch_heads: [8, 256], seqlen_q: [67, 7213], seqlen_k: [67, 7213], hdim_q: [128, 128], hdim_v: [128, 128], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0]}
        factors:
          fmha_bwd_dq_dk_dv_bf16_d128_batch_mask_pq_pk_wgmma_64x128_s2: {start: 1.53, products: 0.917, waits: 0.986, tiles: 0.91, memory: 0.799}
      winners: []
    - traits: {bias: none, bias_grad: false, deterministic: false, dropout: none, hdim: 256, mask: false, mode: batch, softcap: false}
      fit:
        facts: {batch_heads: [24, 120], seqlen_q: [100, 253], seqlen_k: [100, 253], hdim_q: [256, 256], hdim_v: [256, 256], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0]}
        factors:
          fmha_bwd_dq_dk_dv_bf16_d256_batch_pq_pk_wgmma_64x64_s2: {start: 1.09, products: 1.35, waits: 1.17, tiles: 1.15, memory: 0.982}
      winners: []
    - traits: {bias: none, bias_grad: false, deterministic: false, dropout: none, hdim: 256, mask: true, mode: batch, softcap: false}
      fit:
        facts: {batch_heads: [16, 528], seqlen_q: [95, 5691], seqlen_k: [95, 5691], hdim_q: [256, 256], hdim_v: [256, 256], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0]}
        factors:
          fmha_bwd_dq_dk_dv_bf16_d256_batch_mask_pq_pk_wgmma_64x64_s2: {start: 0.954, products: 1.26, waits: 1.09, tiles: 0.953, memory: 1.1}
      winners: []
    - traits: {bias: none, bias_grad: false, deterministic: false, dropout: none, hdim: 64, mask: false, mode: batch, softcap: false}
      fit:
        facts: {batch_heads: [12, 144], seqlen_q: [152, 7518], seqlen_k: [152, 7518], hdim_q: [64, 64], hdim_v: [64, 64], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0]}
        factors:
          fmha_bwd_dq_dk_dv_bf16_d64_batch_pq_pk_wgmma_128x128_s2: {start: 1.48, products: 0.976, waits: 0.972, tiles: 0.849, memory: 0.725}
      winners: []
    - traits: {bias: none, bias_grad: false, deterministic: false, dropout: none, hdim: 64, mask: true, mode: batch, softcap: false}
      fit:
        facts: {batch_heads: [32, 960], seqlen_q: [67, 6255], seqlen_k: [67, 6255], hdim_q: [64, 64], hdim_v: [64, 64], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0]}
        factors:
          fmha_bwd_dq_dk_dv_bf16_d64_batch_mask_pq_pk_wgmma_128x128_s2: {start: 1.49, products: 0.953, waits: 0.995, tiles: 0.827, memory: 0.865}
      winners: []
  fmha_fwd:
    operator: fmha_fwd
    source: s53015690e7a5b90
    calls:
    - traits: {bias: none, dropout: none, hdim: 128, mask: false, mode: batch, paged: false, softcap: false, v_layout: row}
      fit:
        facts: {batch_heads: [8, 1240], seqlen_q: [66, 8166], seqlen_k: [66, 8166], hdim_q: [128, 128], hdim_v: [128, 128], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0], positive_scale: [1, 1], slow_splits_pay: [1, 1], boxed_pages: [1, 1]}
        factors:
          fmha_fwd_bf16_d128_batch_lse_psq_psk_wgmma_128x128_s2: {start: 1.34, products: 1.04, waits: 0.828, tiles: 0.379, memory: 0.531}
          fmha_fwd_bf16_d128_batch_lse_psq_psk_wgmma_128x64_s2: {start: 1.15, products: 1.05, waits: 0.834, tiles: 0.535, memory: 0.623}
          fmha_fwd_bf16_d128_batch_lse_psq_psk_wgmma_128x80_s2: {start: 1.21, products: 1.01, waits: 0.822, tiles: 0.518, memory: 0.577}
          fmha_fwd_bf16_d128_batch_lse_psq_psk_wgmma_128x176_s2: {start: 1.34, products: 1.06, waits: 0.83, tiles: 0.399, memory: 0.51}
      winners: []
    - traits: {bias: none, dropout: none, hdim: 128, mask: true, mode: batch, paged: false, softcap: false, v_layout: row}
      fit:
        facts: {batch_heads: [8, 920], seqlen_q: [68, 8145], seqlen_k: [68, 8145], hdim_q: [128, 128], hdim_v: [128, 128], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0], positive_scale: [1, 1], slow_splits_pay: [1, 1], boxed_pages: [1, 1]}
        factors:
          fmha_fwd_bf16_d128_batch_mask_lse_psq_psk_wgmma_128x128_s2: {start: 1.14, products: 1.05, waits: 0.516, tiles: 1.45, memory: 0.366}
          fmha_fwd_bf16_d128_batch_mask_lse_psq_psk_wgmma_128x64_s2: {start: 1.06, products: 1.26, waits: 0.294, tiles: 1.44, memory: 0.425}
          fmha_fwd_bf16_d128_batch_mask_lse_psq_psk_wgmma_128x80_s2: {start: 1.2, products: 1.2, waits: 0.253, tiles: 1.05, memory: 0.525}
      winners: []
    - traits: {bias: none, dropout: none, hdim: 256, mask: false, mode: batch, paged: false, softcap: false, v_layout: row}
      fit:
        facts: {batch_heads: [8, 760], seqlen_q: [65, 6595], seqlen_k: [65, 6595], hdim_q: [256, 256], hdim_v: [256, 256], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0], positive_scale: [1, 1], slow_splits_pay: [1, 1], boxed_pages: [1, 1]}
        factors:
          fmha_fwd_bf16_d256_batch_lse_psq_psk_wgmma_128x80_s2: {start: 1.44, products: 1.09, waits: 0.904, tiles: 0.614, memory: 0.483}
          fmha_fwd_bf16_d256_batch_lse_psq_psk_wgmma_128x64_s2: {start: 1.37, products: 1.07, waits: 0.901, tiles: 0.712, memory: 0.519}
      winners: []
    - traits: {bias: none, dropout: none, hdim: 256, mask: true, mode: batch, paged: false, softcap: false, v_layout: row}
      fit:
        facts: {batch_heads: [8, 1200], seqlen_q: [79, 7485], seqlen_k: [79, 7485], hdim_q: [256, 256], hdim_v: [256, 256], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0], positive_scale: [1, 1], slow_splits_pay: [1, 1], boxed_pages: [1, 1]}
        factors:
          fmha_fwd_bf16_d256_batch_mask_lse_psq_psk_wgmma_128x80_s2: {start: 1.5, products: 1.2, waits: 0.306, tiles: 0.503, memory: 0.643}
          fmha_fwd_bf16_d256_batch_mask_lse_psq_psk_wgmma_128x64_s2: {start: 1.42, products: 1.22, waits: 0.311, tiles: 0.405, memory: 0.678}
      winners: []
    - traits: {bias: none, dropout: none, hdim: 64, mask: false, mode: batch, paged: false, softcap: false, v_layout: row}
      fit:
        facts: {batch_heads: [8, 1240], seqlen_q: [65, 7836], seqlen_k: [65, 7836], hdim_q: [64, 64], hdim_v: [64, 64], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0], positive_scale: [1, 1], slow_splits_pay: [1, 1], boxed_pages: [1, 1]}
        factors:
          fmha_fwd_bf16_d64_batch_lse_psq_psk_wgmma_192x128_s2: {start: 1.23, products: 0.991, waits: 0.871, tiles: 0.583, memory: 0.524}
          fmha_fwd_bf16_d64_batch_lse_psq_psk_wgmma_128x128_s2: {start: 1.18, products: 1.13, waits: 0.904, tiles: 0.481, memory: 0.55}
          fmha_fwd_bf16_d64_batch_lse_psq_psk_wgmma_128x64_s2: {start: 1.09, products: 1.02, waits: 0.87, tiles: 0.67, memory: 0.686}
          fmha_fwd_bf16_d64_batch_lse_psq_psk_wgmma_128x80_s2: {start: 1.15, products: 1.05, waits: 0.888, tiles: 0.337, memory: 0.736}
      winners: []
    - traits: {bias: none, dropout: none, hdim: 64, mask: true, mode: batch, paged: false, softcap: false, v_layout: row}
      fit:
        facts: {batch_heads: [8, 840], seqlen_q: [66, 7764], seqlen_k: [66, 7764], hdim_q: [64, 64], hdim_v: [64, 64], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0], positive_scale: [1, 1], slow_splits_pay: [1, 1], boxed_pages: [1, 1]}
        factors:
          fmha_fwd_bf16_d64_batch_mask_lse_psq_psk_wgmma_192x128_s2: {start: 1.28, products: 1.01, waits: 0.498, tiles: 0.862, memory: 0.708}
          fmha_fwd_bf16_d64_batch_mask_lse_psq_psk_wgmma_128x128_s2: {start: 1.14, products: 1.18, waits: 0.515, tiles: 1.52, memory: 0.459}
          fmha_fwd_bf16_d64_batch_mask_lse_psq_psk_wgmma_128x64_s2: {start: 1.09, products: 1.33, waits: 0.401, tiles: 0.871, memory: 0.802}
          fmha_fwd_bf16_d64_batch_mask_lse_psq_psk_wgmma_128x80_s2: {start: 1.18, products: 1.29, waits: 0.391, tiles: 0.577, memory: 0.943}
          fmha_fwd_bf16_d64_batch_mask_lse_psq_psk_64x64_w4_mma_o2: {start: 1.05, products: 0.307, waits: 3.0, tiles: 1.69, memory: 0.637}
      winners: []
  fmha_fwd_splitkv:
    operator: fmha_fwd
    source: s7767c279a875d96
    calls:
    - traits: {bias: none, dtype: bf16, hdim: 128, mode: batch, paged: false, softcap: false, v_layout: row}
      fit:
        facts: {batch_heads: [4, 864], seqlen_q: [1, 1], seqlen_k: [216, 17726], hdim_q: [128, 128], hdim_v: [128, 128], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0], positive_scale: [1, 1], slow_splits_pay: [1, 1], boxed_pages: [1, 1]}
        factors:
          fmha_fwd_splitkv_bf16_d128_batch_tma_16x64_w4_s3_mma: {start: 1.24, jobs: 0.371, waits: 2.0, loads: 0.308, memory: 1.06, join: 0.691}
          fmha_fwd_splitkv_bf16_d128_batch_tma_16x128_w8_s3_mma: {start: 1.27, jobs: 0.338, waits: 1.54, loads: 0.352, memory: 1.08, join: 0.64}
      winners: []
    - traits: {bias: none, dtype: bf16, hdim: 256, mode: batch, paged: false, softcap: false, v_layout: row}
      fit:
        facts: {batch_heads: [4, 800], seqlen_q: [1, 1], seqlen_k: [208, 19887], hdim_q: [256, 256], hdim_v: [256, 256], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0], positive_scale: [1, 1], slow_splits_pay: [1, 1], boxed_pages: [1, 1]}
        factors:
          fmha_fwd_splitkv_bf16_d256_batch_tma_16x64_w4_s3_mma: {start: 1.4, jobs: 0.92, waits: 1.33, loads: 0.541, memory: 1.01, join: 0.8}
          fmha_fwd_splitkv_bf16_d256_batch_tma_16x32_w2_s2_mma: {start: 1.22, jobs: 1.88, waits: 1.24, loads: 0.387, memory: 1.06, join: 0.883}
      winners: []
    - traits: {bias: none, dtype: bf16, hdim: 64, mode: batch, paged: false, softcap: false, v_layout: row}
      fit:
        facts: {batch_heads: [4, 512], seqlen_q: [1, 1], seqlen_k: [210, 19409], hdim_q: [64, 64], hdim_v: [64, 64], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0], positive_scale: [1, 1], slow_splits_pay: [1, 1], boxed_pages: [1, 1]}
        factors:
          fmha_fwd_splitkv_bf16_d64_batch_tma_16x64_w4_s3_mma: {start: 1.08, jobs: 0.432, waits: 1.06, loads: 1.27, memory: 0.952, join: 0.947}
          fmha_fwd_splitkv_bf16_d64_batch_tma_16x128_w8_s3_mma: {start: 0.77, jobs: 1.96, waits: 0.55, loads: 0.995, memory: 1.04, join: 0.812}
      winners: []
  gemm:
    operator: gemm
    source: sfba17b4baa72a1a
    calls:
    - traits: {}
      fit:
        facts: {batch: [1, 64], m: [1, 11980], n: [64, 16320], columns: [128, 42240], k: [64, 46912], outputs: [576, 125180544], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1]}
        factors:
          gemm_bf16_acol_brow_pm_pn_pk_16x32x256_s4_w4_mma: {start: 1.11, products: 0.896, loads: 1.21, waits: 1.02, memory: 0.758, join: 0.984}
          gemm_fp8_arow_bcol_pm_pn_pk_16x32x256_s4_w4_mmak32: {start: 1.05, products: 0.807, loads: 1.05, waits: 1.26, memory: 0.842, join: 0.984}
          gemm_int8_arow_bcol_pm_pn_pk_16x32x256_s4_w4_mmai: {start: 1.08, products: 0.681, loads: 0.846, waits: 1.26, memory: 0.882, join: 0.984}
          gemm_bf16_acol_brow_pm_pn_pk_wgmma_64x64x64_s8_c1: {start: 1.05, products: 0.671, loads: 1.75, waits: 1.13, memory: 0.682, join: 1.11, stores: 0.594, rereads: 0.762}
          gemm_fp8_arow_bcol_pm_pn_pk_wgmma_64x64x128_s8_c1: {start: 1.08, products: 0.836, loads: 1.43, waits: 1.63, memory: 0.659, join: 1.14, stores: 0.64, rereads: 0.936}
          gemm_bf16_arow_bcol_pm_pn_pk_wgmma_64x128x64_s8_c1: {start: 1.08, products: 0.705, loads: 2.11, waits: 0.87, memory: 0.803, join: 0.997, stores: 0.0811, rereads: 1.48}
          gemm_fp8_arow_bcol_pm_pn_pk_wgmma_64x128x128_s8_c1: {start: 1.13, products: 1.79, loads: 1.5, waits: 0.307, memory: 0.802, join: 1.01, stores: 0.0687, rereads: 1.23}
          gemm_bf16_acol_brow_pm_pn_pk_wgmma_128x256x64_s4_c2: {start: 1.2, products: 1.05, loads: 0.498, waits: 1.62, memory: 0.78, join: 0.97, stores: 0.409, rereads: 0.255}
          gemm_fp8_arow_bcol_pm_pn_pk_wgmma_128x256x128_s4_c2: {start: 1.23, products: 1.13, loads: 0.759, waits: 0.51, memory: 0.834, join: 0.89, stores: 0.487, rereads: 0.908}
          gemm_bf16_acol_brow_pm_pn_pk_wgmma_128x192x64_s4_c2: {start: 1.23, products: 0.939, loads: 0.653, waits: 1.44, memory: 0.78, join: 1.02, stores: 0.411, rereads: 0.227}
          gemm_fp8_arow_bcol_pm_pn_pk_wgmma_128x192x128_s4_c2: {start: 1.26, products: 0.95, loads: 0.765, waits: 1.44, memory: 0.819, join: 0.882, stores: 0.557, rereads: 0.516}
          gemm_bf16_acol_brow_pm_pn_pk_wgmma_192x128x64_s4_c2: {start: 1.18, products: 0.309, loads: 0.494, waits: 4.81, memory: 0.808, join: 0.999, stores: 0.434, rereads: 0.317}
          gemm_fp8_arow_bcol_pm_pn_pk_wgmma_192x128x128_s4_c2: {start: 1.25, products: 0.526, loads: 0.698, waits: 3.42, memory: 0.772, join: 0.872, stores: 0.637, rereads: 0.314}
          gemm_bf16_arow_bcol_pm_pn_pk_wgmma_128x160x64_s5_c2: {start: 1.23, products: 0.826, loads: 0.819, waits: 1.39, memory: 0.793, join: 1.02, stores: 0.61, rereads: 0.252}
          gemm_fp8_arow_bcol_pm_pn_pk_wgmma_128x160x128_s5_c2: {start: 1.29, products: 0.853, loads: 1.01, waits: 1.41, memory: 0.83, join: 0.959, stores: 0.517, rereads: 0.531}
          gemm_bf16_acol_brow_pm_pn_pk_wgmma_128x128x64_s6_c2: {start: 1.2, products: 0.345, loads: 1.3, waits: 2.43, memory: 0.851, join: 1.03, stores: 0.201, rereads: 0.312}
          gemm_fp8_arow_bcol_pm_pn_pk_wgmma_128x128x128_s6_c2: {start: 1.26, products: 0.755, loads: 1.08, waits: 1.63, memory: 0.87, join: 0.96, stores: 0.168, rereads: 0.528}
          gemm_bf16_acol_brow_pm_pn_pk_64x64x64_s4_w4_mma: {start: 1.03, products: 0.522, loads: 0.723, waits: 1.33, memory: 0.654, join: 0.984}
      winners: []
