version: 1
operator: fmha_fwd
summary: Flash attention forward, with a split-KV route for decoding.
host: [../../operators/attention/forward.cpp]
python: ../../operators/attention/forward.py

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
  o: {output: 4, doc: "[batch, heads_q, seqlen_q, hdim_v]."}
  lse: {output: 3, doc: "[batch, heads_q, seqlen_q], natural log; may be null."}
  block_table: {input: 2, doc: "int32 [batch, seqlen_k / page_size]; k and v are then [page, heads_k, page_size, hdim]. May be null."}
  page_size: {type: int64, doc: "Keys in a page, with block_table; seqlen_k is then the table's width in keys."}
  num_splits: {type: int64, doc: "Parts to cut the keys into, up to 128; 0 lets the library choose."}

facts:
  batch_heads: {min: 1, size: true, doc: "Sequences times query heads, or key heads in a split call, whose blocks take a group each."}
  seqlen_q: {min: 0, size: true, doc: The longest query.}
  seqlen_k: {min: 0, size: true, doc: The longest key slot.}
  hdim_q: {min: 1, max: 256, doc: Head dim of q and k.}
  hdim_v: {min: 1, max: 256, doc: Head dim of v and o.}
  ragged_k: {values: [0, 1], doc: 1 when real key lengths are given.}
  alignment: {values: [2, 4, 8, 16], doc: Bytes that every matrix's contiguous runs start and end on.}
  positive_scale: {values: [0, 1], doc: 1 when the scale is above zero.}
  mappable: {values: [0, 1], doc: 1 when no stride is negative or past what a tensor map holds.}

traits:
  dtype:
    values:
      fp16: {q: fp16, k: fp16, v: fp16, gemm: fp16, bias: fp16, randval: uint8, lse: fp32, acc: fp32, o: fp16}
      bf16: {q: bf16, k: bf16, v: bf16, gemm: bf16, bias: bf16, randval: uint8, lse: fp32, acc: fp32, o: bf16}
  hdim: {values: [32, 64, 128, 256], fits: [hdim_q, hdim_v], label: "d{}"}
  mode: [batch, group]
  mask: {values: [false, true], serves: {true: [false]}}
  bias: {values: [none, elementwise, alibi], label: {none: "", elementwise: bias}}
  lse: {values: [false, true], serves: {true: [false]}}
  dropout:
    values: [none, on, stored]
    serves: {on: [none], stored: [none, on]}
    label: {none: "", on: drop, stored: randval}
  v_layout: {values: [row, col], label: {row: "", col: vcol}}
  paged: [false, true]
  split: [false, true]
  pad_seqlen_q: {values: [false, true], guard: "pad_seqlen_q or seqlen_q % tile.m == 0", label: psq}
  pad_seqlen_k:
    values: [false, true]
    guard: pad_seqlen_k or (seqlen_k % tile.n == 0 and ragged_k == 0)
    label: psk
  pad_hdim_q: {values: [false, true], guard: "pad_hdim_q or hdim_q == hdim", label: pdq}
  pad_hdim_v: {values: [false, true], guard: "pad_hdim_v or hdim_v == hdim", label: pdv}
  unaligned: {values: [false, true], guard: "unaligned or alignment % 16 == 0", label: any}

calls:
  paged_is_for_inference:
    require: not paged or (dropout == 'none' and split)
    because: a paged cache is read by the split-KV kernel, which has no dropout

routes:
  decode: {when: "split and dropout == 'none'", kernels: [fmha_fwd_splitkv, fmha_fwd_combine]}
  prefill: {when: not paged, kernels: [fmha_fwd]}

kernels:
  fmha_fwd:
    header: kernelmill/ops/fmha_fwd/{pipeline}.h
    type: km::fmha_fwd::Kernel
    traits: [dtype, hdim, mode, mask, bias, lse, dropout, v_layout,
             pad_seqlen_q, pad_seqlen_k, pad_hdim_q, pad_hdim_v, unaligned]
    choices:
      pipeline:
        values: [portable, wgmma, pingpong]
        guard: pipeline != 'wgmma' or (mappable == 1 and seqlen_q >= 1 and seqlen_k >= 1)
        label: {portable: ""}
      tile:
        values:
          64x16: {m: 64, n: 16}
          64x32: {m: 64, n: 32}
          64x64: {m: 64, n: 64}
          128x32: {m: 128, n: 32}
          128x64: {m: 128, n: 64}
          128x80: {m: 128, n: 80}
          128x128: {m: 128, n: 128}
          128x176: {m: 128, n: 176}
          192x128: {m: 192, n: 128}
          256x32: {m: 256, n: 32}
          256x64: {m: 256, n: 64}
      stages: {when: "pipeline == 'wgmma'", values: [2, 3], label: "s{}"}
      warps: {when: "pipeline == 'portable'", values: [4, 8], label: "w{}"}
      warp_gemm:
        when: pipeline != 'wgmma'
        from: warp_gemms
        a: dtype.gemm
        b: dtype.gemm
        where: name in ['mfma_32x32x8_t', 'mfma_32x32x16_sb_t', 'mfma_16x16x16_t', 'mfma_native_32x32x16_sb_t',
                        'wmma_16x16x16_t', 'mma_16x8x16']
      q_in: {when: "pipeline == 'portable'", values: [registers, lds], label: {registers: "", lds: qlds}}
      blocks_per_cu: {when: "pipeline == 'portable'", values: [1, 2, 3], label: "o{}"}
    let:
      q_bytes: 2 * tile.m * (hdim + 8)
      score_tiles: (1 if bias == 'elementwise' else 0) + (1 if target.family == 'rdna3' else 0)
      v_bytes: 2 * tile.n * hdim + 16 * max(tile.n, hdim)
      loop_bytes: 2 * tile.n * (hdim + 8) + v_bytes + 2 * (tile.n + 8) * score_tiles * tile.m + 48
      lds: q_bytes + loop_bytes if q_in == 'lds' else max(q_bytes, loop_bytes)
      accumulators: tile.m * (tile.n + hdim + (0 if q_in == 'lds' else hdim // 2)) // (warps * target.wave_size)
    guards:
      scale_folds_into_exponent: positive_scale == 1 or unaligned or bias != 'none'
    rules:
      group_needs_seqlen_pads:
        require: mode == 'batch' or (pad_seqlen_q and pad_seqlen_k)
        because: group mode's lengths live on the device, so no guard can check them
      unaligned_is_a_fallback:
        require: not unaligned or (pad_seqlen_q and pad_seqlen_k and pad_hdim_q and pad_hdim_v)
        because: element-wise access only catches what vectors cannot, so it is built with every pad
      group_col_v_is_unaligned:
        require: v_layout == 'row' or mode == 'batch' or unaligned
        because: a sequence may start anywhere in a column of V
      warp_rows:
        require: tile.m % (warps * warp_gemm.m) == 0 and tile.m <= 32 * warps
        because: each warp takes whole warp GEMM rows, 32 at most
      warp_keys:
        require: tile.n >= warp_gemm.n and 128 % tile.n == 0 and 256 % tile.m == 0
        because: the portable pipeline's tile is a power of two of warp GEMMs each way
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
        require: pipeline != 'wgmma' or (hdim >= 64 and bias != 'elementwise' and dropout != 'stored' and v_layout == 'row' and not unaligned)
        because: the wgmma pipeline takes aligned, row-major calls from head dim 64, without an elementwise bias or stored random values
      wgmma_pads:
        require: pipeline != 'wgmma' or (pad_seqlen_q and pad_seqlen_k and pad_hdim_q == pad_hdim_v)
        because: TMA checks bounds at no cost, so fewer pad combinations are built
      wgmma_converts_nothing:
        require: pipeline != 'wgmma' or (dtype.q == dtype.gemm and dtype.k == dtype.gemm and dtype.v == dtype.gemm and dtype.o == dtype.gemm)
        because: TMA copies elements as they are
      wgmma_tile:
        require: pipeline != 'wgmma' or (tile.m in [128, 192] and tile.n >= 64 and 3 * tile.n // 4 + hdim // 2 <= (200 if tile.m == 128 else 128))
        because: two or three warpgroups take 64 rows each, and hold scores, weights and output in registers
      wgmma_dropout_tile:
        require: pipeline != 'wgmma' or dropout == 'none' or 128 % tile.n == 0
        because: dropout finds a score's random value by the bits of its column
      wgmma_fits_lds:
        require: 2 * hdim * (tile.m + 2 * stages * tile.n) + 1024 <= target.lds_bytes
        because: Q and the stages must fit in shared memory
      pingpong_needs_cdna3:
        require: pipeline != 'pingpong' or 'pingpong' in target.pipelines
        because: its direct loads exist on gfx942 and gfx950 alone
      pingpong_traits:
        require: pipeline != 'pingpong' or (hdim == 128 and bias == 'none' and dropout == 'none' and v_layout == 'row')
        because: the pingpong pipeline takes row-major calls of head dim 128, without bias or dropout
      pingpong_pads:
        require: pipeline != 'pingpong' or (pad_seqlen_q and pad_seqlen_k and not pad_hdim_q and not pad_hdim_v)
        because: direct loads move whole rows, and stop at a sequence's last row at almost no cost
      pingpong_converts_nothing:
        require: pipeline != 'pingpong' or (dtype.q == dtype.gemm and dtype.k == dtype.gemm and dtype.v == dtype.gemm)
        because: direct loads copy elements as they are
      pingpong_tile:
        require: pipeline != 'pingpong' or (tile.m == 256 and warp_gemm.m == 32 and warp_gemm.k == 16)
        because: each of eight waves takes 32 queries, and a lane reads 16 bytes of K at a time
      pingpong_fits_lds:
        require: pipeline != 'pingpong' or 12 * tile.n * (hdim + 8) <= target.lds_bytes
        because: three stages of K and V must fit in LDS
    defaults:
      - {when: "hdim == 64 and dropout == 'none'", use: {pipeline: wgmma, tile: 192x128, stages: 2}}
      - {when: "hdim == 128 or (hdim == 64 and dropout != 'none')", use: {pipeline: wgmma, tile: 128x128, stages: 2}}
      - {when: hdim == 256, use: {pipeline: wgmma, tile: 128x80, stages: 2}}
      - when: target.matrix_unit == 'mfma' and hdim <= 128
        use: {pipeline: portable, tile: 128x32, warps: 4, warp_gemm: mfma_32x32x16_sb_t, q_in: registers, blocks_per_cu: 1}
      - when: target.matrix_unit == 'mfma' and hdim == 256
        use: {pipeline: portable, tile: 64x32, warps: 4, warp_gemm: mfma_16x16x16_t, q_in: registers, blocks_per_cu: 1}
      - when: target.matrix_unit == 'wmma' and (hdim <= 64 or (hdim == 128 and target.family != 'rdna3'))
        use: {pipeline: portable, tile: 64x32, warps: 4, warp_gemm: wmma_16x16x16_t, q_in: lds, blocks_per_cu: 1}
      - when: target.matrix_unit == 'wmma' and (hdim == 256 or (hdim == 128 and target.family == 'rdna3'))
        use: {pipeline: portable, tile: 64x16, warps: 4, warp_gemm: wmma_16x16x16_t, q_in: lds, blocks_per_cu: 1}
      - when: target.matrix_unit == 'mma' and hdim <= 64
        use: {pipeline: portable, tile: 128x64, warps: 4, warp_gemm: mma_16x8x16, q_in: registers, blocks_per_cu: 2}
      - when: target.matrix_unit == 'mma' and hdim == 128 and bias == 'none' and dropout == 'none' and not unaligned
        use: {pipeline: portable, tile: 128x32, warps: 4, warp_gemm: mma_16x8x16, q_in: lds, blocks_per_cu: 2}
      - when: target.matrix_unit == 'mma' and hdim == 128 and (bias != 'none' or dropout != 'none' or unaligned)
        use: {pipeline: portable, tile: 64x64, warps: 4, warp_gemm: mma_16x8x16, q_in: registers, blocks_per_cu: 2}
      - when: target.matrix_unit == 'mma' and hdim == 256
        use: {pipeline: portable, tile: 128x64, warps: 8, warp_gemm: mma_16x8x16, q_in: lds, blocks_per_cu: 1}
      # These follow the portable defaults, which serve all their calls: only a tuning table puts them first.
      - {when: target.family == 'cdna3', use: {pipeline: pingpong, tile: 256x32, warp_gemm: mfma_32x32x16_sb_t}}
      - {when: target.family == 'cdna4', use: {pipeline: pingpong, tile: 256x64, warp_gemm: mfma_native_32x32x16_sb_t}}

  fmha_fwd_splitkv:
    header: kernelmill/ops/fmha_fwd/splitkv_{pipeline}.h
    type: km::fmha_fwd::SplitKvKernel
    traits: [dtype, hdim, mode, mask, bias, v_layout, paged, pad_hdim_q, pad_hdim_v, unaligned]
    choices:
      pipeline:
        values: [portable, tma]
        guard: pipeline != 'tma' or (mappable == 1 and seqlen_k >= 1)
        label: {portable: ""}
      tile:
        values:
          4x64: {m: 4, n: 64}
          16x32: {m: 16, n: 32}
          16x64: {m: 16, n: 64}
          16x128: {m: 16, n: 128}
      warps: {values: [1, 2, 4, 8], label: "w{}"}
      stages: {values: [1, 2, 3, 4, 6], label: "s{}"}
      warp_gemm_qk: &decode_warp_gemms
        from: warp_gemms
        a: dtype.gemm
        b: dtype.gemm
        where: name in ['mfma_4x64x16', 'mfma_16x16x16_t', 'mfma_16x16x32_t', 'wmma_16x16x16_t', 'mma_16x8x16']
      warp_gemm_pv: {<<: *decode_warp_gemms, usually: warp_gemm_qk, label: "pv{}"}
    let:
      copied_bytes: stages * 4 * tile.n * (hdim + 8) + 2 * tile.m * (hdim + (stages + 2) * (tile.n + 8))
      lds: stages * 4 * tile.n * hdim + 2 * tile.m * (hdim + 8) + 2048 if pipeline == 'tma' else copied_bytes
    rules:
      hdim_pads_together:
        require: pad_hdim_q == pad_hdim_v and (pad_hdim_q or not unaligned)
        because: decoding waits for memory, so a second bounds check costs nothing
      col_v_is_unaligned:
        require: v_layout == 'row' or unaligned
        because: a sequence or a page may start and end anywhere in a column of V
      products_share_rows:
        require: warp_gemm_qk.m == tile.m and warp_gemm_pv.m == tile.m and warp_gemm_pv.n <= hdim
        because: both products hold each of the tile's rows in the same lanes
      warp_keys:
        require: tile.n == warps * max(warp_gemm_qk.n, warp_gemm_pv.k)
        because: each warp takes one warp GEMM's worth of keys
      stages_need_async_copies:
        require: (stages > 1) == (target.vendor == 'nvidia')
        because: without asynchronous copies the next tile waits in registers, not in a stage
      fits_lds:
        require: lds <= target.lds_bytes
        because: the stages must fit in LDS
      tma_needs_hopper:
        require: pipeline != 'tma' or ('tma' in target.pipelines and not target.emulated)
        because: TMA exists on sm_90a alone, and is not emulated
      tma_traits:
        require: pipeline != 'tma' or (hdim >= 64 and bias != 'elementwise' and not paged and not unaligned)
        because: the tma pipeline takes aligned calls from head dim 64, without an elementwise bias or pages
      tma_converts_nothing:
        require: pipeline != 'tma' or (dtype.k == dtype.gemm and dtype.v == dtype.gemm)
        because: TMA copies elements as they are
    defaults:
      - use: {pipeline: tma, tile: 16x64, warps: 4, stages: 3, warp_gemm_qk: mma_16x8x16}
      - {when: "target.matrix_unit == 'mfma' and hdim <= 128", use: {pipeline: portable, tile: 16x64, warps: 4, stages: 1, warp_gemm_qk: mfma_16x16x16_t}}
      - {when: "target.matrix_unit == 'mfma' and hdim == 256", use: {pipeline: portable, tile: 16x32, warps: 2, stages: 1, warp_gemm_qk: mfma_16x16x16_t}}
      - {when: "target.matrix_unit == 'wmma' and hdim <= 128", use: {pipeline: portable, tile: 16x64, warps: 4, stages: 1, warp_gemm_qk: wmma_16x16x16_t}}
      - {when: "target.matrix_unit == 'wmma' and hdim == 256", use: {pipeline: portable, tile: 16x32, warps: 2, stages: 1, warp_gemm_qk: wmma_16x16x16_t}}
      - {when: "target.matrix_unit == 'mma' and hdim <= 128", use: {pipeline: portable, tile: 16x64, warps: 4, stages: 3, warp_gemm_qk: mma_16x8x16}}
      - {when: "target.matrix_unit == 'mma' and hdim == 256", use: {pipeline: portable, tile: 16x64, warps: 4, stages: 2, warp_gemm_qk: mma_16x8x16}}

  fmha_fwd_combine:
    header: kernelmill/ops/fmha_fwd/combine.h
    type: km::fmha_fwd::CombineKernel
    traits: [dtype, hdim, mode]
    choices:
      block_size: {values: [128, 256], label: "t{}"}
    defaults:
      - use: {block_size: 256}
