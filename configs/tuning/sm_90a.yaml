version: 2
target: sm_90a
device: NVIDIA H100 80GB HBM3
kernels:
  add_rmsnorm2d_rdquant:
    operator: add_rmsnorm2d_rdquant
    source: s7c75fb4088b9e62
    calls:
    - traits: {}
      fit:
        facts: {m: [1, 16312], n: [128, 20352], alignment: [8, 8]}
        factors:
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t16_r16_v8_x1: {start: 0.87, lanes: 1.19, waits: 0.639, memory: 1.08, rereads: 0.49}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t16_r16_v8_x4: {start: 0.902, lanes: 1.2, waits: 0.864, memory: 1.01, rereads: 0.49}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t64_r4_v8_x2: {start: 0.916, lanes: 1.97, waits: 0.578, memory: 0.907, rereads: 0.49}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t128_r2_v8_x2: {start: 0.875, lanes: 1.66, waits: 0.943, memory: 0.942, rereads: 0.49}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t256_r1_v8_x2: {start: 0.881, lanes: 1.34, waits: 0.726, memory: 0.961, rereads: 0.983}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t128_r1_v8_x5: {start: 0.873, lanes: 0.954, waits: 1.14, memory: 1.06, rereads: 0.49}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t256_r1_v8_x4: {start: 0.851, lanes: 0.89, waits: 1.19, memory: 1.22, rereads: 0.428}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t128_r1_v8_x1: {start: 0.85, lanes: 1.23, waits: 0.86, memory: 1.01, rereads: 0.49}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t128_r1_v8_x3: {start: 0.86, lanes: 0.95, waits: 1.11, memory: 1.01, rereads: 0.49}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t256_r1_v8_x3: {start: 0.843, lanes: 1.08, waits: 1.17, memory: 1.07, rereads: 0.49}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t512_r1_v8_x3: {start: 0.878, lanes: 1.44, waits: 0.774, memory: 1.05, rereads: 0.49}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t512_r1_v8_x4: {start: 0.828, lanes: 2.45, waits: 0.312, memory: 1.04, rereads: 0.484}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t256_r1_v8_x5: {start: 0.863, lanes: 1.1, waits: 1.11, memory: 1.18, rereads: 0.49}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t512_r1_v8_x5: {start: 0.855, lanes: 2.05, waits: 0.453, memory: 1.06, rereads: 0.49}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_threepass_t512_r1_v8_x2: {start: 0.891, lanes: 1.93, waits: 0.462, memory: 0.994, rereads: 0.247}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t16_r16_v8_x2: {start: 0.878, lanes: 1.14, waits: 0.791, memory: 1.03, rereads: 0.49}
      winners: []
  contraction:
    operator: contraction
    source: s1d8e79d6a73fb0e
    calls:
    - traits: {a_layout: packed, b0_layout: packed, b1_layout: packed, c_layout: packed}
      fit:
        facts: {g: [1, 62], m: [256, 4093], row_tiles: [3, 1600], n: [256, 4080], k: [64, 256], o: [64, 256], aligned: [1, 1], mappable: [1, 1]}
        factors:
          contraction_bf16_pm_pn_pk_po_wgmma_128x128x64x64_s3_c1: {start: 1.48, products: 0.607, loads: 0.581, waits: 0.574, tiles: 0.108, memory: 0.57}
          contraction_bf16_pm_pn_pk_po_wgmma_128x128x128x64_s3_c1: {start: 1.51, products: 0.658, loads: 0.591, waits: 0.579, tiles: 0.157, memory: 0.521}
          contraction_bf16_pm_pn_pk_po_wgmma_128x128x64x128_s2_c1: {start: 1.52, products: 0.633, loads: 0.586, waits: 0.578, tiles: 0.15, memory: 0.713}
          contraction_bf16_pm_pn_pk_po_wgmma_128x128x128x128_s2_c1: {start: 1.5, products: 0.674, loads: 0.593, waits: 0.58, tiles: 0.183, memory: 0.685}
          contraction_bf16_pm_pn_pk_po_wgmma_128x64x256x128_s2_c1: {start: 1.13, products: 0.752, loads: 0.605, waits: 0.585, tiles: 0.81, memory: 0.758}
          contraction_bf16_pm_pn_pk_po_wgmma_128x128x64x128_s3_c1: {start: 1.53, products: 0.616, loads: 0.583, waits: 0.576, tiles: 0.166, memory: 0.623}
      winners: []
  fmha_bwd_dq_dk_dv:
    operator: fmha_bwd
    source: s1da09c33062dbb2
    calls:
    - traits: {bias: none, bias_grad: false, deterministic: false, dropout: none, hdim: 128, mask: false, mode: batch, softcap: false}
      fit:
        facts: {batch_heads: [8, 1040], seqlen_q: [73, 7884], seqlen_k: [73, 7884], hdim_q: [128, 128], hdim_v: [128, 128], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0]}
        factors:
          fmha_bwd_dq_dk_dv_bf16_d128_batch_pq_pk_wgmma_64x128_s2: {start: 1.46, products: 0.881, waits: 0.96, tiles: 0.96, memory: 0.749}
      winners: []
    - traits: {bias: none, bias_grad: false, deterministic: false, dropout: none, hdim: 128, mask: true, mode: batch, softcap: false}
      fit:
        facts: {batch_heads: [8, 880], seqlen_q: [67, 7213], seqlen_k: [67, 7213], hdim_q: [128, 128], hdim_v: [128, 128], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0]}
        factors:
          fmha_bwd_dq_dk_dv_bf16_d128_batch_mask_pq_pk_wgmma_64x128_s2: {start: 1.36, products: 0.855, waits: 1.04, tiles: 1.69, memory: 0.741}
      winners: []
    - traits: {bias: none, bias_grad: false, deterministic: false, dropout: none, hdim: 256, mask: false, mode: batch, softcap: false}
      fit:
        facts: {batch_heads: [8, 200], seqlen_q: [79, 6569], seqlen_k: [79, 6569], hdim_q: [256, 256], hdim_v: [256, 256], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0]}
        factors:
          fmha_bwd_dq_dk_dv_bf16_d256_batch_pq_pk_wgmma_64x64_s2: {start: 1.21, products: 1.29, waits: 1.12, tiles: 0.927, memory: 0.963}
      winners: []
    - traits: {bias: none, bias_grad: false, deterministic: false, dropout: none, hdim: 256, mask: true, mode: batch, softcap: false}
      fit:
        facts: {batch_heads: [12, 544], seqlen_q: [90, 5691], seqlen_k: [90, 5691], hdim_q: [256, 256], hdim_v: [256, 256], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0]}
        factors:
          fmha_bwd_dq_dk_dv_bf16_d256_batch_mask_pq_pk_wgmma_64x64_s2: {start: 1.27, products: 1.26, waits: 1.1, tiles: 0.741, memory: 1.08}
      winners: []
    - traits: {bias: none, bias_grad: false, deterministic: false, dropout: none, hdim: 64, mask: false, mode: batch, softcap: false}
      fit:
        facts: {batch_heads: [12, 552], seqlen_q: [131, 7518], seqlen_k: [131, 7518], hdim_q: [64, 64], hdim_v: [64, 64], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0]}
        factors:
          fmha_bwd_dq_dk_dv_bf16_d64_batch_pq_pk_wgmma_128x128_s2: {start: 1.55, products: 0.963, waits: 0.989, tiles: 0.846, memory: 0.648}
          fmha_bwd_dq_dk_dv_bf16_d64_batch_pq_pk_wgmma_64x128_s2: {start: 1.5, products: 1.09, waits: 1.02, tiles: 0.931, memory: 0.503}
      winners: []
    - traits: {bias: none, bias_grad: false, deterministic: false, dropout: none, hdim: 64, mask: true, mode: batch, softcap: false}
      fit:
        facts: {batch_heads: [8, 960], seqlen_q: [67, 7188], seqlen_k: [67, 7188], hdim_q: [64, 64], hdim_v: [64, 64], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0]}
        factors:
          fmha_bwd_dq_dk_dv_bf16_d64_batch_mask_pq_pk_wgmma_128x128_s2: {start: 1.43, products: 0.942, waits: 1.03, tiles: 0.924, memory: 0.833}
          fmha_bwd_dq_dk_dv_bf16_d64_batch_mask_pq_pk_wgmma_64x128_s2: {start: 1.46, products: 1.06, waits: 1.05, tiles: 0.918, memory: 0.678}
      winners: []
  fmha_fwd:
    operator: fmha_fwd
    source: s8dedeec1bb848bc
    calls:
    - traits: {bias: none, dropout: none, hdim: 128, mask: false, mode: batch, paged: false, softcap: false, v_layout: row}
      fit:
        facts: {batch_heads: [8, 1240], seqlen_q: [66, 8166], seqlen_k: [66, 8166], hdim_q: [128, 128], hdim_v: [128, 128], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0], positive_scale: [1, 1], slow_splits_pay: [1, 1], boxed_pages: [1, 1]}
        factors:
          fmha_fwd_bf16_d128_batch_lse_psq_psk_wgmma_128x128_s2: {start: 1.32, products: 1.01, waits: 0.827, tiles: 0.303, memory: 0.639}
          fmha_fwd_bf16_d128_batch_lse_psq_psk_wgmma_128x64_s2: {start: 1.18, products: 1.03, waits: 0.836, tiles: 0.496, memory: 0.645}
          fmha_fwd_bf16_d128_batch_lse_psq_psk_wgmma_128x80_s2: {start: 1.2, products: 1.0, waits: 0.825, tiles: 0.577, memory: 0.58}
          fmha_fwd_bf16_d128_batch_lse_psq_psk_wgmma_128x176_s2: {start: 1.34, products: 1.04, waits: 0.831, tiles: 0.32, memory: 0.587}
      winners: []
    - traits: {bias: none, dropout: none, hdim: 128, mask: true, mode: batch, paged: false, softcap: false, v_layout: row}
      fit:
        facts: {batch_heads: [8, 1280], seqlen_q: [67, 8174], seqlen_k: [67, 8174], hdim_q: [128, 128], hdim_v: [128, 128], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0], positive_scale: [1, 1], slow_splits_pay: [1, 1], boxed_pages: [1, 1]}
        factors:
          fmha_fwd_bf16_d128_batch_mask_lse_psq_psk_wgmma_128x128_s2: {start: 1.21, products: 0.948, waits: 0.763, tiles: 1.08, memory: 0.493}
          fmha_fwd_bf16_d128_batch_mask_lse_psq_psk_wgmma_128x64_s2: {start: 1.16, products: 1.11, waits: 0.523, tiles: 0.92, memory: 0.58}
          fmha_fwd_bf16_d128_batch_mask_lse_psq_psk_wgmma_128x80_s2: {start: 1.26, products: 1.11, waits: 0.377, tiles: 0.626, memory: 0.662}
      winners: []
    - traits: {bias: none, dropout: none, hdim: 256, mask: false, mode: batch, paged: false, softcap: false, v_layout: row}
      fit:
        facts: {batch_heads: [8, 992], seqlen_q: [65, 6595], seqlen_k: [65, 6595], hdim_q: [256, 256], hdim_v: [256, 256], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0], positive_scale: [1, 1], slow_splits_pay: [1, 1], boxed_pages: [1, 1]}
        factors:
          fmha_fwd_bf16_d256_batch_lse_psq_psk_wgmma_128x80_s2: {start: 1.39, products: 1.06, waits: 0.895, tiles: 0.594, memory: 0.528}
          fmha_fwd_bf16_d256_batch_lse_psq_psk_wgmma_128x64_s2: {start: 1.32, products: 1.05, waits: 0.893, tiles: 0.67, memory: 0.553}
      winners: []
    - traits: {bias: none, dropout: none, hdim: 256, mask: true, mode: batch, paged: false, softcap: false, v_layout: row}
      fit:
        facts: {batch_heads: [8, 1200], seqlen_q: [78, 7485], seqlen_k: [78, 7485], hdim_q: [256, 256], hdim_v: [256, 256], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0], positive_scale: [1, 1], slow_splits_pay: [1, 1], boxed_pages: [1, 1]}
        factors:
          fmha_fwd_bf16_d256_batch_mask_lse_psq_psk_wgmma_128x80_s2: {start: 1.35, products: 1.19, waits: 0.297, tiles: 1.06, memory: 0.428}
          fmha_fwd_bf16_d256_batch_mask_lse_psq_psk_wgmma_128x64_s2: {start: 1.29, products: 1.19, waits: 0.317, tiles: 1.02, memory: 0.484}
      winners: []
    - traits: {bias: none, dropout: none, hdim: 64, mask: false, mode: batch, paged: false, softcap: false, v_layout: row}
      fit:
        facts: {batch_heads: [8, 680], seqlen_q: [64, 7836], seqlen_k: [64, 7836], hdim_q: [64, 64], hdim_v: [64, 64], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0], positive_scale: [1, 1], slow_splits_pay: [1, 1], boxed_pages: [1, 1]}
        factors:
          fmha_fwd_bf16_d64_batch_lse_psq_psk_wgmma_192x128_s2: {start: 1.23, products: 1.15, waits: 0.814, tiles: 0.485, memory: 0.601}
          fmha_fwd_bf16_d64_batch_lse_psq_psk_wgmma_128x128_s2: {start: 1.19, products: 1.15, waits: 0.817, tiles: 0.369, memory: 0.628}
          fmha_fwd_bf16_d64_batch_lse_psq_psk_wgmma_128x64_s2: {start: 1.07, products: 1.06, waits: 0.79, tiles: 0.787, memory: 0.644}
          fmha_fwd_bf16_d64_batch_lse_psq_psk_wgmma_128x80_s2: {start: 1.13, products: 1.09, waits: 0.802, tiles: 0.375, memory: 0.766}
          fmha_fwd_bf16_d64_batch_lse_psq_psk_wgmma_192x128_s3: {start: 1.25, products: 1.14, waits: 0.814, tiles: 0.434, memory: 0.573}
      winners: []
    - traits: {bias: none, dropout: none, hdim: 64, mask: true, mode: batch, paged: false, softcap: false, v_layout: row}
      fit:
        facts: {batch_heads: [8, 1120], seqlen_q: [68, 8130], seqlen_k: [68, 8130], hdim_q: [64, 64], hdim_v: [64, 64], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0], positive_scale: [1, 1], slow_splits_pay: [1, 1], boxed_pages: [1, 1]}
        factors:
          fmha_fwd_bf16_d64_batch_mask_lse_psq_psk_wgmma_192x128_s2: {start: 1.3, products: 1.1, waits: 0.733, tiles: 0.808, memory: 0.692}
          fmha_fwd_bf16_d64_batch_mask_lse_psq_psk_wgmma_128x128_s2: {start: 1.15, products: 1.17, waits: 0.53, tiles: 1.42, memory: 0.48}
          fmha_fwd_bf16_d64_batch_mask_lse_psq_psk_wgmma_128x64_s2: {start: 1.09, products: 1.33, waits: 0.423, tiles: 1.03, memory: 0.687}
          fmha_fwd_bf16_d64_batch_mask_lse_psq_psk_wgmma_128x80_s2: {start: 1.17, products: 1.3, waits: 0.394, tiles: 0.655, memory: 0.876}
          fmha_fwd_bf16_d64_batch_mask_lse_psq_psk_64x64_w4_mma_o2: {start: 1.09, products: 0.249, waits: 3.01, tiles: 1.52, memory: 0.742}
      winners: []
  fmha_fwd_splitkv:
    operator: fmha_fwd
    source: s1eb46931d40a1db
    calls:
    - traits: {bias: none, dtype: bf16, hdim: 128, mode: batch, paged: false, softcap: false, v_layout: row}
      fit:
        facts: {batch_heads: [4, 864], seqlen_q: [1, 1], seqlen_k: [223, 19457], hdim_q: [128, 128], hdim_v: [128, 128], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0], positive_scale: [1, 1], slow_splits_pay: [1, 1], boxed_pages: [1, 1]}
        factors:
          fmha_fwd_splitkv_bf16_d128_batch_tma_16x64_w4_s3_mma: {start: 1.01, jobs: 1.47, waits: 2.07, loads: 0.209, memory: 1.06, join: 0.698}
          fmha_fwd_splitkv_bf16_d128_batch_tma_16x128_w8_s3_mma: {start: 1.26, jobs: 0.785, waits: 1.24, loads: 0.228, memory: 1.1, join: 0.649}
      winners: []
    - traits: {bias: none, dtype: bf16, hdim: 256, mode: batch, paged: false, softcap: false, v_layout: row}
      fit:
        facts: {batch_heads: [4, 800], seqlen_q: [1, 1], seqlen_k: [208, 19887], hdim_q: [256, 256], hdim_v: [256, 256], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0], positive_scale: [1, 1], slow_splits_pay: [1, 1], boxed_pages: [1, 1]}
        factors:
          fmha_fwd_splitkv_bf16_d256_batch_tma_16x64_w4_s3_mma: {start: 1.36, jobs: 1.49, waits: 0.47, loads: 0.461, memory: 1.06, join: 0.714}
          fmha_fwd_splitkv_bf16_d256_batch_tma_16x32_w2_s2_mma: {start: 1.07, jobs: 3.48, waits: 0.467, loads: 0.618, memory: 1.05, join: 0.583}
      winners: []
    - traits: {bias: none, dtype: bf16, hdim: 64, mode: batch, paged: false, softcap: false, v_layout: row}
      fit:
        facts: {batch_heads: [4, 704], seqlen_q: [1, 1], seqlen_k: [200, 18043], hdim_q: [64, 64], hdim_v: [64, 64], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0], positive_scale: [1, 1], slow_splits_pay: [1, 1], boxed_pages: [1, 1]}
        factors:
          fmha_fwd_splitkv_bf16_d64_batch_tma_16x64_w4_s3_mma: {start: 1.07, jobs: 0.518, waits: 1.26, loads: 1.14, memory: 0.959, join: 0.798}
          fmha_fwd_splitkv_bf16_d64_batch_tma_16x128_w8_s3_mma: {start: 0.913, jobs: 1.33, waits: 0.395, loads: 1.04, memory: 1.06, join: 0.719}
      winners: []
  gemm:
    operator: gemm
    source: scf56292b54081e8
    calls:
    - traits: {}
      fit:
        facts: {batch: [1, 64], m: [1, 12205], n: [64, 16320], columns: [128, 42240], k: [64, 46336], outputs: [576, 106193920], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1]}
        factors:
          gemm_bf16_acol_brow_pm_pn_pk_16x32x256_s4_w4_mma: {start: 1.08, products: 0.682, loads: 0.734, waits: 1.32, memory: 0.929, join: 1.16}
          gemm_fp8_arow_bcol_pm_pn_pk_16x32x256_s4_w4_mmak32: {start: 1.15, products: 0.82, loads: 0.895, waits: 1.19, memory: 0.917, join: 1.16}
          gemm_int8_arow_bcol_pm_pn_pk_16x32x256_s4_w4_mmai: {start: 1.17, products: 0.632, loads: 0.677, waits: 1.17, memory: 0.954, join: 1.16}
          gemm_bf16_acol_brow_pm_pn_pk_wgmma_64x64x64_s8_c1: {start: 1.02, products: 1.01, loads: 1.19, waits: 1.26, memory: 0.198, join: 1.18, promoting: 1.44, loads_of_b: 0.84, later_loads: 2.99, lone_loads: 0.763, starved: 1.49, stores: 1.19, rereads: 0.26}
          gemm_fp8_arow_bcol_pm_pn_pk_wgmma_64x64x128_s8_c1: {start: 1.05, products: 0.945, loads: 1.75, waits: 1.14, memory: 0.447, join: 1.27, promoting: 4.35, loads_of_b: 1.31, later_loads: 1.37, lone_loads: 2.74, starved: 0.902, stores: 1.77, rereads: 0.776}
          gemm_bf16_arow_bcol_pm_pn_pk_wgmma_64x128x64_s8_c1: {start: 1.03, products: 1.69, loads: 1.47, waits: 0.402, memory: 0.0659, join: 0.996, promoting: 1.44, loads_of_b: 5.81, later_loads: 1.59, lone_loads: 1.43, starved: 1.54, stores: 0.534, rereads: 0.444}
          gemm_fp8_arow_bcol_pm_pn_pk_wgmma_64x128x128_s8_c1: {start: 1.06, products: 1.87, loads: 1.39, waits: 0.383, memory: 0.282, join: 1.11, promoting: 3.29, loads_of_b: 4.42, later_loads: 1.0, lone_loads: 3.14, starved: 1.09, stores: 1.07, rereads: 0.354}
          gemm_bf16_acol_brow_pm_pn_pk_wgmma_128x256x64_s4_c2: {start: 1.15, products: 1.5, loads: 0.456, waits: 1.02, memory: 1.06, join: 1.16, promoting: 1.44, loads_of_b: 1.43, later_loads: 0.481, lone_loads: 1.22, starved: 0.96, stores: 0.691, rereads: 0.365}
          gemm_fp8_arow_bcol_pm_pn_pk_wgmma_128x256x128_s4_c2: {start: 1.16, products: 1.47, loads: 0.493, waits: 0.333, memory: 1.33, join: 1.12, promoting: 0.564, loads_of_b: 1.39, later_loads: 0.901, lone_loads: 0.875, starved: 1.09, stores: 0.904, rereads: 0.398}
          gemm_bf16_acol_brow_pm_pn_pk_wgmma_128x192x64_s4_c2: {start: 1.16, products: 1.26, loads: 0.778, waits: 1.22, memory: 1.09, join: 1.23, promoting: 1.44, loads_of_b: 1.72, later_loads: 0.553, lone_loads: 0.987, starved: 0.929, stores: 0.778, rereads: 0.356}
          gemm_fp8_arow_bcol_pm_pn_pk_wgmma_128x192x128_s4_c2: {start: 1.2, products: 1.16, loads: 1.06, waits: 1.2, memory: 1.03, join: 1.11, promoting: 1.42, loads_of_b: 1.6, later_loads: 0.741, lone_loads: 1.4, starved: 1.16, stores: 1.2, rereads: 0.444}
          gemm_bf16_acol_brow_pm_pn_pk_wgmma_192x128x64_s4_c2: {start: 1.14, products: 0.5, loads: 1.22, waits: 3.99, memory: 1.22, join: 1.27, promoting: 1.44, loads_of_b: 0.808, later_loads: 0.591, lone_loads: 1.89, starved: 0.587, stores: 0.859, rereads: 0.263}
          gemm_fp8_arow_bcol_pm_pn_pk_wgmma_192x128x128_s4_c2: {start: 1.16, products: 0.69, loads: 1.55, waits: 2.92, memory: 0.866, join: 1.14, promoting: 0.672, loads_of_b: 1.64, later_loads: 0.445, lone_loads: 3.34, starved: 0.783, stores: 1.5, rereads: 0.264}
          gemm_bf16_arow_bcol_pm_pn_pk_wgmma_128x160x64_s5_c2: {start: 1.2, products: 1.08, loads: 1.16, waits: 1.19, memory: 1.04, join: 1.2, promoting: 1.44, loads_of_b: 2.28, later_loads: 0.951, lone_loads: 0.915, starved: 1.07, stores: 0.895, rereads: 0.264}
          gemm_fp8_arow_bcol_pm_pn_pk_wgmma_128x160x128_s5_c2: {start: 1.21, products: 1.09, loads: 1.21, waits: 1.19, memory: 1.04, join: 1.21, promoting: 1.21, loads_of_b: 1.92, later_loads: 0.868, lone_loads: 0.919, starved: 1.27, stores: 1.13, rereads: 0.335}
          gemm_bf16_acol_brow_pm_pn_pk_wgmma_128x128x64_s6_c2: {start: 1.17, products: 0.589, loads: 1.95, waits: 1.88, memory: 0.831, join: 1.18, promoting: 1.44, loads_of_b: 4.6, later_loads: 1.46, lone_loads: 1.05, starved: 1.24, stores: 0.217, rereads: 0.299}
          gemm_fp8_arow_bcol_pm_pn_pk_wgmma_128x128x128_s6_c2: {start: 1.21, products: 0.836, loads: 1.83, waits: 1.21, memory: 0.797, join: 1.14, promoting: 1.53, loads_of_b: 4.3, later_loads: 1.42, lone_loads: 1.66, starved: 1.33, stores: 0.647, rereads: 0.363}
          gemm_bf16_acol_brow_pm_pn_pk_64x64x64_s4_w4_mma: {start: 1.05, products: 0.487, loads: 0.64, waits: 1.41, memory: 0.712, join: 1.16}
      winners: []
