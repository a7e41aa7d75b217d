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
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t16_r16_v8_x1: {start: 0.882, lanes: 1.05, waits: 0.564, memory: 1.09, rereads: 0.485}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t16_r16_v8_x4: {start: 0.909, lanes: 1.22, waits: 0.79, memory: 1.03, rereads: 0.485}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t64_r4_v8_x2: {start: 0.916, lanes: 2.08, waits: 0.542, memory: 0.909, rereads: 0.485}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t128_r2_v8_x2: {start: 0.871, lanes: 1.76, waits: 0.943, memory: 0.937, rereads: 0.485}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t256_r1_v8_x2: {start: 0.879, lanes: 1.38, waits: 0.718, memory: 0.955, rereads: 0.977}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t128_r1_v8_x5: {start: 0.869, lanes: 0.986, waits: 1.14, memory: 1.05, rereads: 0.485}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t256_r1_v8_x4: {start: 0.849, lanes: 0.901, waits: 1.19, memory: 1.21, rereads: 0.425}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t128_r1_v8_x1: {start: 0.851, lanes: 1.36, waits: 0.832, memory: 1.0, rereads: 0.485}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t128_r1_v8_x3: {start: 0.856, lanes: 1.02, waits: 1.11, memory: 1.01, rereads: 0.485}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t256_r1_v8_x3: {start: 0.84, lanes: 1.11, waits: 1.17, memory: 1.07, rereads: 0.485}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t512_r1_v8_x3: {start: 0.875, lanes: 1.45, waits: 0.783, memory: 1.05, rereads: 0.485}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t512_r1_v8_x4: {start: 0.825, lanes: 2.46, waits: 0.304, memory: 1.03, rereads: 0.478}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t256_r1_v8_x5: {start: 0.86, lanes: 1.1, waits: 1.13, memory: 1.18, rereads: 0.485}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t512_r1_v8_x5: {start: 0.852, lanes: 2.05, waits: 0.447, memory: 1.06, rereads: 0.485}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_threepass_t512_r1_v8_x2: {start: 0.888, lanes: 1.94, waits: 0.46, memory: 0.992, rereads: 0.242}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t128_r1_v8_x2: {start: 0.86, lanes: 1.19, waits: 0.917, memory: 1.0, rereads: 0.485}
          add_rmsnorm2d_rdquant_bf16_int8_savex_pn_onepass_t16_r16_v8_x3: {start: 0.926, lanes: 0.691, waits: 0.579, memory: 1.09, rereads: 0.485}
      winners: []
  contraction:
    operator: contraction
    source: s1d8e79d6a73fb0e
    calls:
    - traits: {a_layout: packed, b0_layout: packed, b1_layout: packed, c_layout: packed}
      fit:
        facts: {g: [1, 62], m: [256, 4093], row_tiles: [3, 1600], n: [256, 4080], k: [64, 256], o: [64, 256], aligned: [1, 1], mappable: [1, 1]}
        factors:
          contraction_bf16_pm_pn_pk_po_wgmma_128x128x64x64_s3_c1: {start: 1.48, products: 0.611, loads: 0.582, waits: 0.574, tiles: 0.111, memory: 0.575}
          contraction_bf16_pm_pn_pk_po_wgmma_128x128x128x64_s3_c1: {start: 1.52, products: 0.656, loads: 0.591, waits: 0.579, tiles: 0.145, memory: 0.546}
          contraction_bf16_pm_pn_pk_po_wgmma_128x128x64x128_s2_c1: {start: 1.51, products: 0.637, loads: 0.587, waits: 0.578, tiles: 0.149, memory: 0.728}
          contraction_bf16_pm_pn_pk_po_wgmma_128x128x128x128_s2_c1: {start: 1.51, products: 0.674, loads: 0.594, waits: 0.58, tiles: 0.178, memory: 0.69}
          contraction_bf16_pm_pn_pk_po_wgmma_128x64x256x128_s2_c1: {start: 1.14, products: 0.75, loads: 0.605, waits: 0.584, tiles: 0.807, memory: 0.759}
          contraction_bf16_pm_pn_pk_po_wgmma_128x128x128x128_s2_c2: {start: 1.74, products: 0.669, loads: 0.593, waits: 0.579, tiles: 0.177, memory: 0.528}
          contraction_bf16_pm_pn_pk_po_wgmma_128x128x64x128_s3_c1: {start: 1.53, products: 0.619, loads: 0.584, waits: 0.576, tiles: 0.161, memory: 0.64}
      winners: []
  fmha_bwd_dq_dk_dv:
    operator: fmha_bwd
    source: sebf7868dcbd00cf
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
    source: sb8a8f91042f8296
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
          fmha_fwd_bf16_d64_batch_mask_lse_psq_psk_wgmma_192x128_s2: {start: 1.31, products: 1.11, waits: 0.739, tiles: 0.797, memory: 0.687}
          fmha_fwd_bf16_d64_batch_mask_lse_psq_psk_wgmma_128x128_s2: {start: 1.15, products: 1.17, waits: 0.544, tiles: 1.42, memory: 0.468}
          fmha_fwd_bf16_d64_batch_mask_lse_psq_psk_wgmma_128x64_s2: {start: 1.09, products: 1.32, waits: 0.439, tiles: 1.02, memory: 0.671}
          fmha_fwd_bf16_d64_batch_mask_lse_psq_psk_wgmma_128x80_s2: {start: 1.18, products: 1.3, waits: 0.406, tiles: 0.65, memory: 0.859}
          fmha_fwd_bf16_d64_batch_mask_lse_psq_psk_64x64_w4_mma_o2: {start: 1.1, products: 0.257, waits: 2.98, tiles: 1.53, memory: 0.716}
          fmha_fwd_bf16_d64_batch_mask_lse_psq_psk_wgmma_192x128_s3: {start: 1.33, products: 1.09, waits: 0.754, tiles: 0.725, memory: 0.683}
      winners: []
  fmha_fwd_splitkv:
    operator: fmha_fwd
    source: sb2ff9028ea8a953
    calls:
    - traits: {bias: none, dtype: bf16, hdim: 128, mode: batch, paged: false, softcap: false, v_layout: row}
      fit:
        facts: {batch_heads: [4, 864], seqlen_q: [1, 1], seqlen_k: [223, 19457], hdim_q: [128, 128], hdim_v: [128, 128], ragged_k: [0, 0], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1], mappable_bias: [0, 0], positive_scale: [1, 1], slow_splits_pay: [1, 1], boxed_pages: [1, 1]}
        factors:
          fmha_fwd_splitkv_bf16_d128_batch_tma_16x64_w4_s3_mma: {start: 1.22, jobs: 0.854, waits: 1.33, loads: 0.323, memory: 1.08, join: 0.631}
          fmha_fwd_splitkv_bf16_d128_batch_tma_16x128_w8_s3_mma: {start: 1.31, jobs: 0.661, waits: 0.679, loads: 0.337, memory: 1.11, join: 0.65}
          fmha_fwd_splitkv_bf16_d128_batch_tma_16x32_w2_s2_mma: {start: 1.6, jobs: 0.444, waits: 0.345, loads: 0.295, memory: 1.12, join: 0.413}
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
    - traits: {a_layout: col, b_layout: row}
      fit:
        facts: {batch: [1, 1], m: [256, 8192], n: [256, 4096], columns: [256, 4096], k: [1024, 48896], outputs: [65536, 24920064], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1]}
        factors:
          gemm_bf16_acol_brow_pm_pn_pk_16x32x256_s4_w4_mma: {start: 0.806, products: 1.02, loads: 1.45, waits: 2.06, memory: 0.381, starved: 1.6, join: 0.995}
          gemm_bf16_acol_brow_pm_pn_pk_wgmma_64x64x64_s8_c1: {start: 0.862, products: 1.12, loads: 2.74, waits: 1.95, memory: 0.127, starved: 2.95, join: 0.954, first_reads: 0.561, later_loads: 5.8, lone_loads: 0.895, crowded: 0.407, stores: 0.116, short_jobs: 0.895}
          gemm_bf16_acol_brow_pm_pn_pk_wgmma_128x256x64_s4_c2: {start: 1.17, products: 1.06, loads: 0.824, waits: 1.41, memory: 0.956, starved: 1.47, join: 0.993, first_reads: 1.25, later_loads: 1.0, lone_loads: 0.895, crowded: 0.444, stores: 0.111, short_jobs: 0.895}
          gemm_bf16_acol_brow_pm_pn_pk_wgmma_128x192x64_s4_c2: {start: 1.19, products: 1.0, loads: 0.935, waits: 1.82, memory: 0.946, starved: 1.32, join: 0.992, first_reads: 0.91, later_loads: 1.8, lone_loads: 0.895, crowded: 0.27, stores: 0.142, short_jobs: 0.895}
          gemm_bf16_acol_brow_pm_pn_pk_wgmma_192x128x64_s4_c2: {start: 1.15, products: 0.796, loads: 0.992, waits: 4.67, memory: 1.11, starved: 0.569, join: 1.01, first_reads: 0.648, later_loads: 2.42, lone_loads: 0.895, crowded: 0.828, stores: 0.198, short_jobs: 0.895}
          gemm_bf16_acol_brow_pm_pn_pk_wgmma_128x128x64_s6_c2: {start: 1.08, products: 0.843, loads: 3.7, waits: 1.33, memory: 0.638, starved: 2.36, join: 1.11, first_reads: 0.738, later_loads: 2.02, lone_loads: 0.895, crowded: 0.88, stores: 0.208, short_jobs: 0.895}
          gemm_bf16_acol_brow_pm_pn_pk_wgmma_64x128x64_s8_c1: {start: 0.823, products: 1.22, loads: 1.11, waits: 1.25, memory: 0.0283, starved: 2.53, join: 0.946, first_reads: 3.5, later_loads: 3.22, lone_loads: 0.895, crowded: 0.906, stores: 0.0877, short_jobs: 0.895}
      winners: []
    - traits: {a_layout: row, b_layout: col}
      fit:
        facts: {batch: [1, 64], m: [1, 12265], n: [64, 16320], columns: [128, 54656], k: [64, 16384], outputs: [640, 186800768], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1]}
        factors:
          gemm_bf16_arow_bcol_pm_pn_pk_16x32x256_s4_w4_mma: {start: 1.08, products: 0.772, loads: 1.23, waits: 1.3, memory: 0.11, starved: 2.75, join: 1.0}
          gemm_fp8_arow_bcol_pm_pn_pk_16x32x256_s4_w4_mmak32: {start: 1.08, products: 0.8, loads: 1.29, waits: 1.29, memory: 0.178, starved: 2.63, join: 1.0}
          gemm_int8_arow_bcol_pm_pn_pk_16x32x256_s4_w4_mmai: {start: 1.04, products: 0.689, loads: 1.05, waits: 1.52, memory: 0.134, starved: 3.05, join: 1.0}
          gemm_bf16_arow_bcol_pm_pn_pk_wgmma_64x64x64_s8_c1: {start: 0.916, products: 1.62, loads: 2.35, waits: 1.37, memory: 0.0867, starved: 1.77, join: 1.14, first_reads: 0.145, later_loads: 4.18, lone_loads: 0.624, crowded: 0.256, stores: 0.138, short_jobs: 5.64}
          gemm_fp8_arow_bcol_pm_pn_pk_wgmma_64x64x128_s8_c1: {start: 0.975, products: 1.3, loads: 4.16, waits: 1.31, memory: 0.728, starved: 0.694, join: 1.01, first_reads: 0.217, later_loads: 3.88, lone_loads: 1.58, crowded: 0.169, stores: 0.917, short_jobs: 0.8}
          gemm_bf16_arow_bcol_pm_pn_pk_wgmma_64x128x64_s8_c1: {start: 0.933, products: 1.64, loads: 0.58, waits: 0.427, memory: 0.0662, starved: 2.06, join: 0.898, first_reads: 0.413, later_loads: 1.63, lone_loads: 0.89, crowded: 1.52, stores: 0.0415, short_jobs: 1.81}
          gemm_fp8_arow_bcol_pm_pn_pk_wgmma_64x128x128_s8_c1: {start: 0.974, products: 1.69, loads: 1.22, waits: 0.207, memory: 0.721, starved: 1.31, join: 0.979, first_reads: 0.377, later_loads: 3.49, lone_loads: 0.59, crowded: 1.13, stores: 0.154, short_jobs: 2.82}
          gemm_bf16_arow_bcol_pm_pn_pk_wgmma_128x256x64_s4_c2: {start: 1.04, products: 1.18, loads: 0.642, waits: 0.304, memory: 0.897, starved: 1.31, join: 0.966, first_reads: 1.2, later_loads: 1.07, lone_loads: 0.261, crowded: 0.233, stores: 0.308, short_jobs: 0.353}
          gemm_fp8_arow_bcol_pm_pn_pk_wgmma_128x256x128_s4_c2: {start: 1.05, products: 1.01, loads: 2.3, waits: 0.331, memory: 1.02, starved: 1.36, join: 1.01, first_reads: 0.972, later_loads: 2.17, lone_loads: 0.196, crowded: 0.282, stores: 0.481, short_jobs: 0.204}
          gemm_bf16_arow_bcol_pm_pn_pk_wgmma_128x192x64_s4_c2: {start: 1.06, products: 1.09, loads: 1.47, waits: 1.2, memory: 0.845, starved: 1.22, join: 1.02, first_reads: 0.983, later_loads: 1.0, lone_loads: 0.401, crowded: 0.201, stores: 0.318, short_jobs: 0.123}
          gemm_fp8_arow_bcol_pm_pn_pk_wgmma_128x192x128_s4_c2: {start: 1.05, products: 1.14, loads: 1.48, waits: 1.2, memory: 0.754, starved: 1.66, join: 0.997, first_reads: 0.767, later_loads: 1.29, lone_loads: 0.294, crowded: 0.604, stores: 0.654, short_jobs: 0.507}
          gemm_bf16_arow_bcol_pm_pn_pk_wgmma_192x128x64_s4_c2: {start: 1.02, products: 0.655, loads: 2.41, waits: 6.98, memory: 0.887, starved: 0.945, join: 1.04, first_reads: 1.07, later_loads: 0.835, lone_loads: 0.82, crowded: 0.548, stores: 0.436, short_jobs: 0.109}
          gemm_fp8_arow_bcol_pm_pn_pk_wgmma_192x128x128_s4_c2: {start: 1.04, products: 0.69, loads: 3.73, waits: 5.03, memory: 0.801, starved: 0.72, join: 0.969, first_reads: 1.05, later_loads: 0.731, lone_loads: 1.98, crowded: 0.719, stores: 0.689, short_jobs: 0.381}
          gemm_bf16_arow_bcol_pm_pn_pk_wgmma_128x160x64_s5_c2: {start: 1.06, products: 1.05, loads: 2.01, waits: 1.19, memory: 0.734, starved: 1.44, join: 1.03, first_reads: 0.613, later_loads: 1.32, lone_loads: 0.451, crowded: 0.977, stores: 0.518, short_jobs: 0.172}
          gemm_fp8_arow_bcol_pm_pn_pk_wgmma_128x160x128_s5_c2: {start: 1.09, products: 1.1, loads: 2.42, waits: 1.2, memory: 0.604, starved: 1.71, join: 1.02, first_reads: 0.508, later_loads: 1.72, lone_loads: 0.786, crowded: 0.995, stores: 0.695, short_jobs: 0.32}
          gemm_bf16_arow_bcol_pm_pn_pk_wgmma_128x128x64_s6_c2: {start: 1.07, products: 0.739, loads: 3.39, waits: 3.39, memory: 0.538, starved: 1.72, join: 1.01, first_reads: 0.718, later_loads: 3.75, lone_loads: 1.01, crowded: 0.752, stores: 0.134, short_jobs: 0.0964}
          gemm_fp8_arow_bcol_pm_pn_pk_wgmma_128x128x128_s6_c2: {start: 1.09, products: 0.847, loads: 5.72, waits: 1.55, memory: 0.521, starved: 1.0, join: 0.992, first_reads: 0.783, later_loads: 1.14, lone_loads: 2.72, crowded: 0.218, stores: 0.47, short_jobs: 0.627}
          gemm_bf16_arow_bcol_pm_pn_pk_64x64x64_s4_w4_mma: {start: 0.994, products: 0.456, loads: 0.829, waits: 1.55, memory: 0.404, starved: 1.63, join: 1.0}
      winners: []
    - traits: {a_layout: row, b_layout: row}
      fit:
        facts: {batch: [1, 1], m: [1, 11980], n: [512, 16192], columns: [512, 16192], k: [512, 16384], outputs: [576, 100330368], alignment: [16, 16], mappable: [1, 1], near_rows: [1, 1]}
        factors:
          gemm_bf16_arow_brow_pm_pn_pk_16x32x256_s4_w4_mma: {start: 1.05, products: 0.779, loads: 1.27, waits: 1.43, memory: 0.11, starved: 3.0, join: 1.06}
          gemm_bf16_arow_brow_pm_pn_pk_wgmma_64x64x64_s8_c1: {start: 0.94, products: 1.42, loads: 2.16, waits: 1.6, memory: 0.0756, starved: 1.41, join: 1.27, first_reads: 0.25, later_loads: 5.91, lone_loads: 1.4, crowded: 0.3, stores: 0.309, short_jobs: 0.858}
          gemm_bf16_arow_brow_pm_pn_pk_wgmma_64x128x64_s8_c1: {start: 0.934, products: 1.62, loads: 1.38, waits: 0.368, memory: 0.0726, starved: 1.85, join: 1.04, first_reads: 0.257, later_loads: 2.85, lone_loads: 1.1, crowded: 1.37, stores: 0.0396, short_jobs: 0.858}
          gemm_bf16_arow_brow_pm_pn_pk_wgmma_128x256x64_s4_c2: {start: 1.01, products: 1.21, loads: 0.904, waits: 0.703, memory: 0.392, starved: 1.5, join: 1.06, first_reads: 1.39, later_loads: 1.47, lone_loads: 0.967, crowded: 0.296, stores: 0.558, short_jobs: 0.858}
          gemm_bf16_arow_brow_pm_pn_pk_wgmma_128x192x64_s4_c2: {start: 1.01, products: 1.14, loads: 1.27, waits: 1.43, memory: 0.289, starved: 1.89, join: 1.05, first_reads: 1.4, later_loads: 0.797, lone_loads: 0.444, crowded: 0.294, stores: 0.716, short_jobs: 0.858}
          gemm_bf16_arow_brow_pm_pn_pk_wgmma_192x128x64_s4_c2: {start: 1.05, products: 0.604, loads: 3.52, waits: 7.05, memory: 0.187, starved: 1.08, join: 0.979, first_reads: 1.91, later_loads: 0.91, lone_loads: 2.17, crowded: 0.619, stores: 0.823, short_jobs: 0.858}
          gemm_bf16_arow_brow_pm_pn_pk_wgmma_128x128x64_s6_c2: {start: 1.12, products: 0.696, loads: 6.61, waits: 2.17, memory: 0.207, starved: 1.1, join: 1.01, first_reads: 0.583, later_loads: 1.78, lone_loads: 2.73, crowded: 0.279, stores: 0.177, short_jobs: 0.858}
      winners: []
