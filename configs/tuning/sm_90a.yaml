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
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t16_r16_v8_x1: {start: 0.92, lanes: 1.22, waits: 1.59, memory: 0.881, streaming: 0.509}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t16_r16_v8_x4: {start: 0.95, lanes: 1.07, waits: 2.73, memory: 0.857, streaming: 0.509}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t64_r4_v8_x2: {start: 0.956, lanes: 1.49, waits: 2.44, memory: 0.893, streaming: 0.509}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t128_r2_v8_x2: {start: 0.93, lanes: 1.14, waits: 4.54, memory: 0.93, streaming: 0.509}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t256_r1_v8_x2: {start: 0.949, lanes: 1.02, waits: 1.3, memory: 1.06, streaming: 0.824}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t128_r1_v8_x5: {start: 0.931, lanes: 0.973, waits: 3.35, memory: 1.03, streaming: 0.509}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t256_r1_v8_x4: {start: 0.951, lanes: 1.35, waits: 0.549, memory: 1.15, streaming: 0.642}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t128_r1_v8_x1: {start: 0.909, lanes: 1.09, waits: 3.13, memory: 0.884, streaming: 0.509}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t128_r1_v8_x3: {start: 0.915, lanes: 0.609, waits: 4.62, memory: 1.0, streaming: 0.509}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t256_r1_v8_x3: {start: 0.887, lanes: 1.27, waits: 5.02, memory: 0.973, streaming: 0.509}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t512_r1_v8_x3: {start: 0.913, lanes: 1.79, waits: 1.72, memory: 0.922, streaming: 0.509}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t512_r1_v8_x4: {start: 0.883, lanes: 2.18, waits: 0.555, memory: 0.984, streaming: 0.175}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t256_r1_v8_x5: {start: 0.921, lanes: 1.75, waits: 1.35, memory: 1.01, streaming: 0.509}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t512_r1_v8_x5: {start: 0.849, lanes: 2.43, waits: 0.85, memory: 0.872, streaming: 0.509}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_threepass_t512_r1_v8_x2: {start: 0.961, lanes: 1.45, waits: 0.45, memory: 1.12, streaming: 0.612}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t16_r16_v8_x2: {start: 0.944, lanes: 0.994, waits: 1.71, memory: 0.855, streaming: 0.509}
      winners: []
  contraction:
    operator: contraction
    source: s1d8e79d6a73fb0e
    calls:
    - traits: {a_layout: packed, b0_layout: packed, b1_layout: packed, c_layout: packed}
      fit:
        facts: {g: [1, 62], m: [256, 4093], row_tiles: [3, 1600], n: [256, 4080], k: [64, 256], o: [64, 256], aligned: [1, 1], mappable: [1, 1]}
        factors:
          contraction_bf16_pm_pn_pk_po_wgmma_128x128x64x64_s3_c1: {start: 1.48, products: 0.593, loads: 0.604, waits: 0.6, tiles: 0.134, memory: 0.619}
          contraction_bf16_pm_pn_pk_po_wgmma_128x128x128x64_s3_c1: {start: 1.52, products: 0.633, loads: 0.612, waits: 0.605, tiles: 0.156, memory: 0.644}
          contraction_bf16_pm_pn_pk_po_wgmma_128x128x64x128_s2_c1: {start: 1.51, products: 0.62, loads: 0.609, waits: 0.604, tiles: 0.183, memory: 0.756}
          contraction_bf16_pm_pn_pk_po_wgmma_128x128x128x128_s2_c1: {start: 1.51, products: 0.649, loads: 0.615, waits: 0.606, tiles: 0.222, memory: 0.712}
          contraction_bf16_pm_pn_pk_po_wgmma_128x64x256x128_s2_c1: {start: 1.19, products: 0.706, loads: 0.624, waits: 0.61, tiles: 0.798, memory: 0.809}
          contraction_bf16_pm_pn_pk_po_wgmma_128x128x64x128_s3_c1: {start: 1.53, products: 0.604, loads: 0.606, waits: 0.603, tiles: 0.195, memory: 0.665}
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
          fmha_bwd_dq_dk_dv_bf16_d256_batch_mask_pq_pk_wgmma_64x64_s2: {start: 1.27, products: 1.26, waits: 1.1, tiles: 0.744, memory: 1.08}
      winners: []
    - traits: {bias: none, bias_grad: false, deterministic: false, dropout: none, hdim: 64, mask: false, mode: batch, softcap: false}
      fit:
        facts: {batch_heads: [12, 552], seqlen_q: [131, 7518], seqlen_k: [131, 7518], hdim_q: [64, 64], hdim_v: [64, 64], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0]}
        factors:
          fmha_bwd_dq_dk_dv_bf16_d64_batch_pq_pk_wgmma_128x128_s2: {start: 1.55, products: 0.963, waits: 0.989, tiles: 0.842, memory: 0.651}
          fmha_bwd_dq_dk_dv_bf16_d64_batch_pq_pk_wgmma_64x128_s2: {start: 1.5, products: 1.09, waits: 1.02, tiles: 0.933, memory: 0.502}
      winners: []
    - traits: {bias: none, bias_grad: false, deterministic: false, dropout: none, hdim: 64, mask: true, mode: batch, softcap: false}
      fit:
        facts: {batch_heads: [8, 960], seqlen_q: [67, 7188], seqlen_k: [67, 7188], hdim_q: [64, 64], hdim_v: [64, 64], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0]}
        factors:
          fmha_bwd_dq_dk_dv_bf16_d64_batch_mask_pq_pk_wgmma_128x128_s2: {start: 1.43, products: 0.944, waits: 1.02, tiles: 0.902, memory: 0.836}
          fmha_bwd_dq_dk_dv_bf16_d64_batch_mask_pq_pk_wgmma_64x128_s2: {start: 1.47, products: 1.06, waits: 1.05, tiles: 0.87, memory: 0.692}
      winners: []
  fmha_fwd:
    operator: fmha_fwd
    source: s8dedeec1bb848bc
    calls:
    - traits: {bias: none, dropout: none, hdim: 128, mask: false, mode: batch, paged: false, softcap: false, v_layout: row}
      fit:
        facts: {batch_heads: [8, 1240], seqlen_q: [66, 8166], seqlen_k: [66, 8166], hdim_q: [128, 128], hdim_v: [128, 128], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0], positive_scale: [1, 1], slow_splits_pay: [1, 1], boxed_pages: [1, 1]}
        factors:
          fmha_fwd_bf16_d128_batch_lse_psq_psk_wgmma_128x128_s2: {start: 1.32, products: 1.01, waits: 0.823, tiles: 0.3, memory: 0.641}
          fmha_fwd_bf16_d128_batch_lse_psq_psk_wgmma_128x64_s2: {start: 1.18, products: 1.03, waits: 0.832, tiles: 0.478, memory: 0.651}
          fmha_fwd_bf16_d128_batch_lse_psq_psk_wgmma_128x80_s2: {start: 1.19, products: 0.999, waits: 0.821, tiles: 0.569, memory: 0.586}
          fmha_fwd_bf16_d128_batch_lse_psq_psk_wgmma_128x176_s2: {start: 1.34, products: 1.04, waits: 0.827, tiles: 0.33, memory: 0.585}
      winners: []
    - traits: {bias: none, dropout: none, hdim: 128, mask: true, mode: batch, paged: false, softcap: false, v_layout: row}
      fit:
        facts: {batch_heads: [8, 1280], seqlen_q: [67, 8174], seqlen_k: [67, 8174], hdim_q: [128, 128], hdim_v: [128, 128], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0], positive_scale: [1, 1], slow_splits_pay: [1, 1], boxed_pages: [1, 1]}
        factors:
          fmha_fwd_bf16_d128_batch_mask_lse_psq_psk_wgmma_128x128_s2: {start: 1.21, products: 0.906, waits: 0.937, tiles: 1.04, memory: 0.506}
          fmha_fwd_bf16_d128_batch_mask_lse_psq_psk_wgmma_128x64_s2: {start: 1.15, products: 1.07, waits: 0.6, tiles: 0.897, memory: 0.589}
          fmha_fwd_bf16_d128_batch_mask_lse_psq_psk_wgmma_128x80_s2: {start: 1.26, products: 1.07, waits: 0.487, tiles: 0.602, memory: 0.668}
      winners: []
    - traits: {bias: none, dropout: none, hdim: 256, mask: false, mode: batch, paged: false, softcap: false, v_layout: row}
      fit:
        facts: {batch_heads: [8, 992], seqlen_q: [65, 6595], seqlen_k: [65, 6595], hdim_q: [256, 256], hdim_v: [256, 256], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0], positive_scale: [1, 1], slow_splits_pay: [1, 1], boxed_pages: [1, 1]}
        factors:
          fmha_fwd_bf16_d256_batch_lse_psq_psk_wgmma_128x80_s2: {start: 1.38, products: 1.06, waits: 0.895, tiles: 0.598, memory: 0.527}
          fmha_fwd_bf16_d256_batch_lse_psq_psk_wgmma_128x64_s2: {start: 1.32, products: 1.05, waits: 0.893, tiles: 0.669, memory: 0.553}
      winners: []
    - traits: {bias: none, dropout: none, hdim: 256, mask: true, mode: batch, paged: false, softcap: false, v_layout: row}
      fit:
        facts: {batch_heads: [8, 1200], seqlen_q: [78, 7485], seqlen_k: [78, 7485], hdim_q: [256, 256], hdim_v: [256, 256], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0], positive_scale: [1, 1], slow_splits_pay: [1, 1], boxed_pages: [1, 1]}
        factors:
          fmha_fwd_bf16_d256_batch_mask_lse_psq_psk_wgmma_128x80_s2: {start: 1.35, products: 1.19, waits: 0.307, tiles: 1.04, memory: 0.432}
          fmha_fwd_bf16_d256_batch_mask_lse_psq_psk_wgmma_128x64_s2: {start: 1.3, products: 1.19, waits: 0.323, tiles: 1.01, memory: 0.484}
      winners: []
    - traits: {bias: none, dropout: none, hdim: 64, mask: false, mode: batch, paged: false, softcap: false, v_layout: row}
      fit:
        facts: {batch_heads: [8, 680], seqlen_q: [64, 7836], seqlen_k: [64, 7836], hdim_q: [64, 64], hdim_v: [64, 64], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0], positive_scale: [1, 1], slow_splits_pay: [1, 1], boxed_pages: [1, 1]}
        factors:
          fmha_fwd_bf16_d64_batch_lse_psq_psk_wgmma_192x128_s2: {start: 1.22, products: 1.15, waits: 0.812, tiles: 0.493, memory: 0.597}
          fmha_fwd_bf16_d64_batch_lse_psq_psk_wgmma_128x128_s2: {start: 1.19, products: 1.15, waits: 0.815, tiles: 0.38, memory: 0.62}
          fmha_fwd_bf16_d64_batch_lse_psq_psk_wgmma_128x64_s2: {start: 1.07, products: 1.06, waits: 0.787, tiles: 0.776, memory: 0.647}
          fmha_fwd_bf16_d64_batch_lse_psq_psk_wgmma_128x80_s2: {start: 1.13, products: 1.08, waits: 0.8, tiles: 0.376, memory: 0.767}
          fmha_fwd_bf16_d64_batch_lse_psq_psk_wgmma_192x128_s3: {start: 1.25, products: 1.14, waits: 0.812, tiles: 0.429, memory: 0.576}
      winners: []
    - traits: {bias: none, dropout: none, hdim: 64, mask: true, mode: batch, paged: false, softcap: false, v_layout: row}
      fit:
        facts: {batch_heads: [8, 1120], seqlen_q: [68, 8130], seqlen_k: [68, 8130], hdim_q: [64, 64], hdim_v: [64, 64], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0], positive_scale: [1, 1], slow_splits_pay: [1, 1], boxed_pages: [1, 1]}
        factors:
          fmha_fwd_bf16_d64_batch_mask_lse_psq_psk_wgmma_192x128_s2: {start: 1.29, products: 1.1, waits: 0.719, tiles: 0.831, memory: 0.685}
          fmha_fwd_bf16_d64_batch_mask_lse_psq_psk_wgmma_128x128_s2: {start: 1.14, products: 1.16, waits: 0.529, tiles: 1.44, memory: 0.478}
          fmha_fwd_bf16_d64_batch_mask_lse_psq_psk_wgmma_128x64_s2: {start: 1.09, products: 1.32, waits: 0.419, tiles: 1.02, memory: 0.687}
          fmha_fwd_bf16_d64_batch_mask_lse_psq_psk_wgmma_128x80_s2: {start: 1.16, products: 1.28, waits: 0.411, tiles: 0.695, memory: 0.863}
          fmha_fwd_bf16_d64_batch_mask_lse_psq_psk_64x64_w4_mma_o2: {start: 1.15, products: 0.272, waits: 2.85, tiles: 1.4, memory: 0.762}
      winners: []
  fmha_fwd_splitkv:
    operator: fmha_fwd
    source: s1eb46931d40a1db
    calls:
    - traits: {bias: none, dtype: bf16, hdim: 128, mode: batch, paged: false, softcap: false, v_layout: row}
      fit:
        facts: {batch_heads: [4, 864], seqlen_q: [1, 1], seqlen_k: [223, 19457], hdim_q: [128, 128], hdim_v: [128, 128], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0], positive_scale: [1, 1], slow_splits_pay: [1, 1], boxed_pages: [1, 1]}
        factors:
          fmha_fwd_splitkv_bf16_d128_batch_tma_16x64_w4_s3_mma: {start: 1.06, jobs: 1.27, waits: 1.98, loads: 0.208, memory: 1.07, join: 0.687}
          fmha_fwd_splitkv_bf16_d128_batch_tma_16x128_w8_s3_mma: {start: 1.28, jobs: 0.702, waits: 1.21, loads: 0.227, memory: 1.1, join: 0.641}
      winners: []
    - traits: {bias: none, dtype: bf16, hdim: 256, mode: batch, paged: false, softcap: false, v_layout: row}
      fit:
        facts: {batch_heads: [4, 800], seqlen_q: [1, 1], seqlen_k: [208, 19887], hdim_q: [256, 256], hdim_v: [256, 256], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0], positive_scale: [1, 1], slow_splits_pay: [1, 1], boxed_pages: [1, 1]}
        factors:
          fmha_fwd_splitkv_bf16_d256_batch_tma_16x64_w4_s3_mma: {start: 1.45, jobs: 1.15, waits: 0.433, loads: 0.436, memory: 1.07, join: 0.7}
          fmha_fwd_splitkv_bf16_d256_batch_tma_16x32_w2_s2_mma: {start: 1.23, jobs: 2.63, waits: 0.421, loads: 0.567, memory: 1.06, join: 0.665}
      winners: []
    - traits: {bias: none, dtype: bf16, hdim: 64, mode: batch, paged: false, softcap: false, v_layout: row}
      fit:
        facts: {batch_heads: [4, 704], seqlen_q: [1, 1], seqlen_k: [200, 18043], hdim_q: [64, 64], hdim_v: [64, 64], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0], positive_scale: [1, 1], slow_splits_pay: [1, 1], boxed_pages: [1, 1]}
        factors:
          fmha_fwd_splitkv_bf16_d64_batch_tma_16x64_w4_s3_mma: {start: 1.07, jobs: 0.557, waits: 1.12, loads: 1.17, memory: 0.961, join: 0.795}
          fmha_fwd_splitkv_bf16_d64_batch_tma_16x128_w8_s3_mma: {start: 0.937, jobs: 1.23, waits: 0.429, loads: 1.02, memory: 1.06, join: 0.724}
      winners: []
  gemm:
    operator: gemm
    source: scf56292b54081e8
    calls:
    - traits: {}
      fit:
        facts: {batch: [1, 64], m: [1, 12205], n: [64, 16320], columns: [128, 42240], k: [64, 46336], outputs: [576, 106193920], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1]}
        factors:
          gemm_bf16_acol_brow_pm_pn_pk_16x32x256_s4_w4_mma: {start: 1.12, products: 0.543, loads: 0.604, waits: 1.3, memory: 0.985, join: 1.11}
          gemm_fp8_arow_bcol_pm_pn_pk_16x32x256_s4_w4_mmak32: {start: 1.17, products: 0.768, loads: 0.877, waits: 1.16, memory: 0.944, join: 1.11}
          gemm_int8_arow_bcol_pm_pn_pk_16x32x256_s4_w4_mmai: {start: 1.18, products: 0.566, loads: 0.631, waits: 1.17, memory: 0.962, join: 1.11}
          gemm_bf16_acol_brow_pm_pn_pk_wgmma_64x64x64_s8_c1: {start: 1.02, products: 0.978, loads: 0.998, waits: 1.21, memory: 0.404, join: 1.12, promoting: 1.44, later_loads: 2.68, lone_loads: 0.719, starved: 1.38, stores: 1.2, rereads: 0.256}
          gemm_fp8_arow_bcol_pm_pn_pk_wgmma_64x64x128_s8_c1: {start: 1.06, products: 0.899, loads: 1.61, waits: 1.08, memory: 0.684, join: 1.22, promoting: 4.49, later_loads: 1.17, lone_loads: 2.11, starved: 0.871, stores: 1.63, rereads: 0.534}
          gemm_bf16_arow_bcol_pm_pn_pk_wgmma_64x128x64_s8_c1: {start: 1.03, products: 1.38, loads: 1.93, waits: 0.569, memory: 0.793, join: 0.955, promoting: 1.44, later_loads: 0.507, lone_loads: 0.479, starved: 1.24, stores: 0.345, rereads: 0.342}
          gemm_fp8_arow_bcol_pm_pn_pk_wgmma_64x128x128_s8_c1: {start: 1.08, products: 1.71, loads: 1.57, waits: 0.442, memory: 1.04, join: 1.08, promoting: 3.53, later_loads: 0.667, lone_loads: 1.01, starved: 0.9, stores: 0.405, rereads: 0.342}
          gemm_bf16_acol_brow_pm_pn_pk_wgmma_128x256x64_s4_c2: {start: 1.14, products: 1.55, loads: 0.547, waits: 0.732, memory: 1.05, join: 1.11, promoting: 1.44, later_loads: 0.592, lone_loads: 1.23, starved: 0.999, stores: 0.768, rereads: 0.393}
          gemm_fp8_arow_bcol_pm_pn_pk_wgmma_128x256x128_s4_c2: {start: 1.14, products: 1.46, loads: 0.54, waits: 0.347, memory: 1.32, join: 1.08, promoting: 0.549, later_loads: 0.972, lone_loads: 0.895, starved: 1.08, stores: 1.0, rereads: 0.343}
          gemm_bf16_acol_brow_pm_pn_pk_wgmma_128x192x64_s4_c2: {start: 1.16, products: 1.25, loads: 0.919, waits: 1.19, memory: 1.1, join: 1.17, promoting: 1.44, later_loads: 0.614, lone_loads: 0.902, starved: 0.965, stores: 0.814, rereads: 0.364}
          gemm_fp8_arow_bcol_pm_pn_pk_wgmma_128x192x128_s4_c2: {start: 1.19, products: 1.16, loads: 1.07, waits: 1.17, memory: 1.04, join: 1.08, promoting: 1.39, later_loads: 0.727, lone_loads: 1.27, starved: 1.22, stores: 1.25, rereads: 0.403}
          gemm_bf16_acol_brow_pm_pn_pk_wgmma_192x128x64_s4_c2: {start: 1.14, products: 0.606, loads: 1.27, waits: 3.38, memory: 1.17, join: 1.17, promoting: 1.44, later_loads: 0.682, lone_loads: 1.5, starved: 0.686, stores: 0.907, rereads: 0.262}
          gemm_fp8_arow_bcol_pm_pn_pk_wgmma_192x128x128_s4_c2: {start: 1.15, products: 0.786, loads: 1.43, waits: 2.56, memory: 0.853, join: 1.12, promoting: 0.64, later_loads: 0.46, lone_loads: 3.04, starved: 0.863, stores: 1.57, rereads: 0.253}
          gemm_bf16_arow_bcol_pm_pn_pk_wgmma_128x160x64_s5_c2: {start: 1.19, products: 1.06, loads: 1.26, waits: 1.16, memory: 1.07, join: 1.13, promoting: 1.44, later_loads: 1.01, lone_loads: 0.899, starved: 1.1, stores: 0.924, rereads: 0.268}
          gemm_fp8_arow_bcol_pm_pn_pk_wgmma_128x160x128_s5_c2: {start: 1.2, products: 1.07, loads: 1.31, waits: 1.16, memory: 1.05, join: 1.17, promoting: 1.17, later_loads: 0.773, lone_loads: 0.903, starved: 1.31, stores: 1.2, rereads: 0.326}
          gemm_bf16_acol_brow_pm_pn_pk_wgmma_128x128x64_s6_c2: {start: 1.17, products: 0.613, loads: 2.09, waits: 1.73, memory: 0.942, join: 1.14, promoting: 1.44, later_loads: 1.28, lone_loads: 0.95, starved: 1.25, stores: 0.218, rereads: 0.29}
          gemm_fp8_arow_bcol_pm_pn_pk_wgmma_128x128x128_s6_c2: {start: 1.22, products: 0.848, loads: 1.83, waits: 1.16, memory: 0.983, join: 1.12, promoting: 1.54, later_loads: 1.39, lone_loads: 1.25, starved: 1.3, stores: 0.498, rereads: 0.328}
          gemm_bf16_acol_brow_pm_pn_pk_64x64x64_s4_w4_mma: {start: 1.07, products: 0.452, loads: 0.627, waits: 1.38, memory: 0.719, join: 1.11}
      winners: []
