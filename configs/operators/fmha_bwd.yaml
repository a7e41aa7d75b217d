version: 1
operator: fmha_bwd
summary: Flash attention backward.
folder: attention
host: [backward.cpp]
python: backward.py

arguments:
  dtype: {trait: dtype, doc: The element types.}
  batch: {type: int64, doc: Sequences; in group mode they lie end to end in one batch entry.}
  heads_q: {type: int64, doc: Query heads; a multiple of heads_k.}
  heads_k: {type: int64, doc: Key and value heads.}
  seqlen_q: {type: int64, doc: Query length; in group mode the total.}
  seqlen_k: {type: int64, doc: Key length; in group mode the total.}
  hdim_q: {type: int64, doc: "Head dim of q and k, 1 to 256."}
  hdim_v: {type: int64, doc: "Head dim of v and o, 1 to 256."}
  scale: {type: float, doc: Multiplies q·kᵀ; usually 1/√hdim_q.}
  mask: {enum: [none, top_left, bottom_right], doc: The corner that the diagonal starts from.}
  window_left: {type: int64, doc: "With a mask, keys seen before the diagonal; -1 for all."}
  window_right: {type: int64, doc: "With a mask, keys seen after the diagonal; -1 for all."}
  q: {input: 4, doc: "[batch, heads_q, seqlen_q, hdim_q]."}
  k: {input: 4, doc: "[batch, heads_k, seqlen_k, hdim_q]."}
  v: {input: 4, doc: "[batch, heads_k, seqlen_k, hdim_v]."}
  bias: {input: 4, doc: "[batch, heads_q, seqlen_q, seqlen_k], with stride 0 to broadcast; may be null."}
  alibi_slopes: {input: 2, doc: "float32 [sequence, heads_q], with stride 0 to broadcast; may be null."}
  seqstart_q: {input: 0, doc: "int32 [batch + 1] prefix sums, which select group mode; may be null."}
  seqstart_k: {input: 0, doc: "int32 [batch + 1] prefix sums, given with seqstart_q."}
  real_seqlen_k: {input: 0, doc: "int32 [batch], each sequence's key length where its slot is longer; may be null."}
  max_seqlen_q: {type: int64, doc: "Group mode: at least the longest query; 0 for the total."}
  max_seqlen_k: {type: int64, doc: "Group mode: at least the longest key slot; 0 for the total."}
  dropout: {type: float, doc: "The probability of dropping, from 0 to below 1."}
  seed: {type: uint64, doc: The dropout seed.}
  offset: {type: uint64, doc: The dropout offset.}
  device_seed: {input: 0, doc: "uint64 in device memory, read in place of seed; may be null."}
  device_offset: {input: 0, doc: "uint64 in device memory, read in place of offset; may be null."}
  randval: {output: 4, doc: "uint8 [batch, heads_q, seqlen_q, seqlen_k], receives the random values; may be null."}
  o: {input: 4, doc: The forward's output.}
  lse: {input: 3, doc: The forward's lse.}
  d_o: {input: 4, doc: The gradient of o.}
  dq: {output: 4, doc: Shaped as q.}
  dk: {output: 4, doc: Shaped as k.}
  dv: {output: 4, doc: Shaped as v.}
  dbias: {output: 4, doc: "[batch, heads_q, seqlen_q, seqlen_k]; in group mode only each sequence's own block is written. May be null."}
  deterministic: {type: bool, doc: Whether dq must be bit-identical from run to run.}

facts:
  batch_heads: {min: 1, size: true, doc: Sequences times query heads.}
  seqlen_q: {min: 0, size: true, doc: The longest query.}
  seqlen_k: {min: 0, size: true, doc: The longest key slot.}
  hdim_q: {min: 1, max: 256, doc: Head dim of q and k.}
  hdim_v: {min: 1, max: 256, doc: Head dim of v and o.}
  ragged_k: {values: [0, 1], doc: 1 when real key lengths are given.}
  alignment: {values: [2, 4, 8, 16], doc: Bytes that every matrix's contiguous runs start and end on.}
  mappable: {values: [0, 1], doc: 1 when no stride is negative or past what a tensor map holds.}

traits:
  dtype:
    values:
      fp16: {q: fp16, k: fp16, v: fp16, gemm: fp16, lse: fp32, acc: fp32, d: fp32, bias: fp16, randval: uint8,
             o: fp16, d_o: fp16, dq: fp16, dk: fp16, dv: fp16, dbias: fp16}
      bf16: {q: bf16, k: bf16, v: bf16, gemm: bf16, lse: fp32, acc: fp32, d: fp32, bias: bf16, randval: uint8,
             o: bf16, d_o: bf16, dq: bf16, dk: bf16, dv: bf16, dbias: bf16}
  hdim: {values: [32, 64, 128, 256], fits: [hdim_q, hdim_v], label: "d{}"}
  mode: [batch, group]
  mask: {values: [false, true], serves: {true: [false]}}
  bias: {values: [none, elementwise, alibi], label: {none: "", elementwise: bias}}
  bias_grad: {values: [false, true], serves: {true: [false]}, label: db}
  dropout:
    values: [none, on, stored]
    serves: {on: [none], stored: [none, on]}
    label: {none: "", on: drop, stored: rand}
  deterministic: {values: [false, true], serves: {true: [false]}, label: det}
  pad_seqlen_q: {values: [false, true], guard: "pad_seqlen_q or seqlen_q % rows == 0", label: pq}
  pad_seqlen_k:
    values: [false, true]
    guard: pad_seqlen_k or (seqlen_k % tile.n == 0 and ragged_k == 0)
    label: pk
  pad_hdim_q: {values: [false, true], guard: "pad_hdim_q or (hdim_q == hdim and alignment % 16 == 0)", label: pd}
  pad_hdim_v: {values: [false, true], guard: "pad_hdim_v or (hdim_v == hdim and alignment % 16 == 0)", label: pv}
  unaligned: {values: [false, true], guard: "unaligned or alignment % 16 == 0", label: any}

calls:
  bias_grad_needs_bias: &bias_grad_needs_bias
    require: not bias_grad or bias == 'elementwise'
    because: only an elementwise bias has a gradient

kernels:
  fmha_bwd_dot_do_o:
    header: backward/dot_do_o.h
    type: km::fmha_bwd::DotDoOKernel
    traits: [dtype, hdim, mode, pad_seqlen_q, pad_hdim_v]
    choices: &row_kernel_choices
      block_size: {values: [32, 64, 128, 256], label: "t{}"}
      blocks_per_cu: {values: [2, 4], label: "o{}"}
    let: &row_kernel_rows
      rows: block_size * 32 // hdim
    rules: &row_kernel_rules
      whole_waves:
        require: block_size % target.wave_size == 0
        because: the block size must be a multiple of the target's wave size
      group_needs_seqlen_pad:
        require: mode == 'batch' or pad_seqlen_q
        because: group mode's lengths live on the device, so no guard can check them
    defaults: &row_kernel_defaults
      - use: {block_size: 256, blocks_per_cu: 2}

  fmha_bwd_dq_dk_dv:
    header: backward/{pipeline}.h
    type: km::fmha_bwd::Kernel
    traits: [dtype, hdim, mode, mask, bias, bias_grad, dropout, deterministic,
             pad_seqlen_q, pad_seqlen_k, pad_hdim_q, pad_hdim_v, unaligned]
    choices:
      pipeline:
        values: [portable, wgmma]
        guard: pipeline != 'wgmma' or (mappable == 1 and seqlen_q >= 1 and seqlen_k >= 1)
        label: {portable: ""}
      tile:
        values:
          16x32: {m: 16, n: 32}
          32x64: {m: 32, n: 64}
          64x64: {m: 64, n: 64}
          64x128: {m: 64, n: 128}
          128x128: {m: 128, n: 128}
      stages: {when: "pipeline == 'wgmma'", values: [2, 3], label: "s{}"}
      warps: {when: "pipeline == 'portable'", values: [4, 8], label: "w{}"}
      warp_gemm_s: &backward_warp_gemms
        when: pipeline == 'portable'
        from: warp_gemms
        a: dtype.gemm
        b: dtype.gemm
        where: name in ['mfma_16x16x16_t', 'wmma_16x16x16_t', 'mma_16x8x16']
      warp_gemm_dp: &long_warp_gemms
        <<: *backward_warp_gemms
        where: name in ['mfma_16x16x16_t', 'mfma_16x16x32_t', 'wmma_16x16x16_t', 'mma_16x8x16']
        usually: warp_gemm_s
        label: "p{}"
      warp_gemm_dv: &gradient_warp_gemms
        <<: *backward_warp_gemms
        where: name in ['mfma_16x16x16_t', 'mfma_32x32x8_t', 'wmma_16x16x16_t', 'mma_16x8x16']
        usually: warp_gemm_s
        label: "v{}"
      warp_gemm_dk: {<<: *gradient_warp_gemms, usually: warp_gemm_dv, label: "k{}"}
      warp_gemm_dq: {<<: *long_warp_gemms, label: "q{}"}
      blocks_per_cu: {when: "pipeline == 'portable'", values: [1, 2], label: "o{}"}
    let:
      rows: tile.m
      lds: 4 * (tile.m + tile.n) * (hdim + 8) + 4 * tile.m * (tile.n + 8) + 16
      handover_bytes: 6 * tile.m * tile.n if hdim == 256 else 4 * tile.m * (tile.n + hdim)
      accumulators: 2 * tile.n * (tile.m + hdim) // (warps * target.wave_size)
    rules:
      bias_grad_needs_bias: *bias_grad_needs_bias
      group_needs_seqlen_pads:
        require: mode == 'batch' or (pad_seqlen_q and pad_seqlen_k)
        because: group mode's lengths live on the device, so no guard can check them
      unaligned_is_a_fallback:
        require: not unaligned or (pad_seqlen_q and pad_seqlen_k and pad_hdim_q and pad_hdim_v)
        because: element-wise access only catches what vectors cannot, so it is built with every pad
      one_product_differs:
        require: >-
          (warp_gemm_dp == warp_gemm_s and warp_gemm_dq == warp_gemm_s)
          or (warp_gemm_dv == warp_gemm_s and warp_gemm_dk == warp_gemm_s and warp_gemm_dp == warp_gemm_dq)
        because: the products over queries and the others are tuned apart, which keeps the combinations few
      fits_lds:
        require: lds <= target.lds_bytes and lds * blocks_per_cu <= target.lds_bytes_per_cu
        because: the tiles of all resident blocks must fit in LDS
      fits_registers:
        require: accumulators <= 192 and (accumulators + 56) * warps * target.wave_size * blocks_per_cu <= target.registers_per_cu
        because: the accumulators of all resident blocks must fit in registers
      wgmma_needs_hopper:
        require: pipeline != 'wgmma' or ('wgmma' in target.pipelines and not target.emulated)
        because: wgmma and TMA exist on sm_90a alone, and are not emulated
      wgmma_traits:
        require: pipeline != 'wgmma' or (bias != 'elementwise' and dropout != 'stored' and not unaligned)
        because: the wgmma pipeline takes aligned calls without an elementwise bias or stored random values
      wgmma_pads:
        require: pipeline != 'wgmma' or (pad_seqlen_q and pad_seqlen_k and pad_hdim_q == pad_hdim_v)
        because: TMA checks bounds at no cost, so fewer pad combinations are built
      wgmma_converts_nothing:
        require: >-
          pipeline != 'wgmma' or (dtype.q == dtype.gemm and dtype.k == dtype.gemm and dtype.v == dtype.gemm
          and dtype.d_o == dtype.gemm and dtype.dk == dtype.gemm and dtype.dv == dtype.gemm)
        because: TMA copies elements as they are
      wgmma_tile:
        require: pipeline != 'wgmma' or (tile == '64x64' if hdim == 256 else tile.n == 128 and hdim >= 64 and tile.m * hdim <= 8192)
        because: each of two warpgroups holds the gradients of 64 keys, or at head dim 256 one of them
      wgmma_fits_lds:
        require: 4 * hdim * (tile.n + stages * tile.m) + 8 * stages * tile.m + handover_bytes + 2048 <= target.lds_bytes
        because: the keys, the stages and what the warpgroups hand over must fit in shared memory
    defaults:
      - when: hdim == 64 and bias == 'none' and dropout == 'none'
        use: {pipeline: wgmma, tile: 128x128, stages: 2}
      - when: hdim == 128 or bias != 'none' or dropout != 'none'
        use: {pipeline: wgmma, tile: 64x128, stages: 2}
      - {when: hdim == 256, use: {pipeline: wgmma, tile: 64x64, stages: 2}}
      - when: target.matrix_unit == 'mfma' and hdim <= 128
        use: {pipeline: portable, tile: 32x64, warps: 4, warp_gemm_s: mfma_16x16x16_t, blocks_per_cu: 1}
      - when: target.matrix_unit == 'mfma' and hdim == 256
        use: {pipeline: portable, tile: 16x32, warps: 4, warp_gemm_s: mfma_16x16x16_t, blocks_per_cu: 1}
      - when: target.matrix_unit == 'wmma' and hdim <= 128
        use: {pipeline: portable, tile: 32x64, warps: 8, warp_gemm_s: wmma_16x16x16_t, blocks_per_cu: 1}
      - when: target.matrix_unit == 'wmma' and hdim == 256
        use: {pipeline: portable, tile: 16x32, warps: 8, warp_gemm_s: wmma_16x16x16_t, blocks_per_cu: 1}
      - when: target.matrix_unit == 'mma' and hdim <= 128
        use: {pipeline: portable, tile: 64x128, warps: 8, warp_gemm_s: mma_16x8x16, blocks_per_cu: 1}
      - when: target.matrix_unit == 'mma' and hdim == 256
        use: {pipeline: portable, tile: 64x64, warps: 8, warp_gemm_s: mma_16x8x16, blocks_per_cu: 1}

  fmha_bwd_convert_dq:
    header: backward/convert_dq.h
    type: km::fmha_bwd::ConvertDqKernel
    traits: [dtype, hdim, mode, deterministic, pad_seqlen_q, pad_hdim_q]
    choices: *row_kernel_choices
    let: *row_kernel_rows
    rules: *row_kernel_rules
    defaults: *row_kernel_defaults
