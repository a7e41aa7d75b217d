version: 1
operator: fmha_fwd
extends: parts/attention.yaml
summary: Flash attention forward, with a split-KV route for decoding.
folder: attention
host: [forward.cpp]
python: forward.py

arguments:
  o: {output: 4, doc: "[batch, heads_q, seqlen_q, hdim_v]."}
  lse: {output: 3, doc: "[batch, heads_q, seqlen_q], natural log; may be null."}
  block_table: {input: 2, doc: "int32 [batch, seqlen_k / page_size]; k and v are then [page, heads_k, page_size, hdim]. May be null."}
  page_size: {type: int64, doc: "Keys in a page, with block_table; seqlen_k is then the table's width in keys."}
  num_splits: {type: int64, doc: "Parts to cut the keys into, up to 128; 0 lets the library choose."}
  bias_fp32: {type: bool, since: 2, doc: "Whether bias is float32, whatever the dtype."}
  softcap: {type: float, since: 2, doc: "Scores become softcap·tanh(score / softcap), before a bias or a mask; 0 for none."}
  sinks: {input: 1, since: 2, doc: "float32 [heads_q], one more score in each row's softmax; may be null."}
  chunk: {type: int64, since: 2, doc: "A query sees only the keys in its own chunk of this many; 0 for none."}
  cache_leftpad: {input: 0, since: 2, doc: "int32 [batch], the keys at the start of each sequence that are padding; may be null."}
  pages: {type: int64, since: 2, doc: "With block_table, the pages of k and v; 0 if unknown."}
  k_scale: {input: 1, since: 2, doc: "float32 [heads_k], what an fp8 k is multiplied by; may be null for 1."}
  v_scale: {input: 1, since: 2, doc: "float32 [heads_k], the same for v."}

facts:
  batch_heads: {doc: "Sequences times query heads, or key heads in a split call that does not prefer the prefill kernel."}
  positive_scale: {values: [0, 1], doc: 1 when the scale is from 2^-60 to 2^60.}
  slow_splits_pay: {values: [0, 1], doc: "0 when the tall kernel is preferred by so little that only its wgmma pipeline would gain."}
  boxed_pages: {values: [0, 1], doc: "0 when a sequence has several pages, and their size is no multiple of 16."}

traits:
  dtype:
    values:
      fp16_fp8: {q: fp16, k: fp8, v: fp8, gemm: fp16, bias: fp16, randval: uint8, lse: fp32, acc: fp32, o: fp16}
      bf16_fp8: {q: bf16, k: fp8, v: fp8, gemm: bf16, bias: bf16, randval: uint8, lse: fp32, acc: fp32, o: bf16}
    on_request: [fp16_fp8, bf16_fp8]
  lse: {values: [false, true], serves: {true: [false]}}
  dropout:
    values: [none, on, stored]
    serves: {on: [none], stored: [none, on]}
    label: {none: "", on: drop, stored: randval}
  v_layout: {values: [row, col], label: {row: "", col: vcol}}
  paged: [false, true]
  split: [false, true]
  prefers: [none, tall, prefill]  # to the route that `split` says, if the library has it
  pad_seqlen_q: {values: [false, true], guard: "pad_seqlen_q or seqlen_q % tile.m == 0", label: psq}
  pad_seqlen_k: {label: psk}
  pad_hdim_q: {values: [false, true], guard: "pad_hdim_q or hdim_q == hdim", label: pdq}
  pad_hdim_v: {values: [false, true], guard: "pad_hdim_v or hdim_v == (128 if hdim == 192 else hdim)", label: pdv}

calls:
  paged_is_for_inference:
    require: not paged or (dropout == 'none' and split)
    because: the split-KV kernel can read any paged cache, and has no dropout
  fp8_cache_is_split:
    require: dtype not in ['fp16_fp8', 'bf16_fp8'] or (dropout == 'none' and split and prefers != 'prefill')
    because: an fp8 cache is read by the split-KV kernels, which have no dropout
  preferences:
    require: prefers == 'none' or (dropout == 'none' and (paged or prefers == 'tall'))
    because: the tall kernel has no dropout, and only pages send a long query to the split-KV kernel

routes:
  paged_prefill: {when: "prefers == 'prefill'", kernels: [fmha_fwd]}
  tall: {when: "prefers != 'none'", kernels: [fmha_fwd_tall, fmha_fwd_combine]}
  paged_without_tall: {when: "paged and prefers == 'tall'", kernels: [fmha_fwd]}
  decode: {when: "split and dropout == 'none'", kernels: [fmha_fwd_splitkv, fmha_fwd_combine]}
  prefill: {when: not paged, kernels: [fmha_fwd]}

kernels:
  fmha_fwd:
    type: km::fmha_fwd::Kernel
    traits: [dtype, hdim, mode, mask, bias, lse, dropout, v_layout, paged,
             pad_seqlen_q, pad_seqlen_k, pad_hdim_q, pad_hdim_v, unaligned, softcap]
    choices:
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
    let:
      # How wide the tiles are.
      key_cols: 128 if hdim == 96 else 256 if hdim == 192 else hdim
      value_cols: 128 if hdim in [96, 192] else hdim
      # The most that fit in registers.
      pingpong_keys: (4096 if softcap or bias != 'none' or hdim == 192 else 8192) // value_cols
      # A second tile is built only for plain calls, in the instances that serve the most of them.
      has_extra_tile: >-
        pad_seqlen_q and pad_seqlen_k and pad_hdim_q and pad_hdim_v and not (unaligned or paged or softcap)
        and bias == 'none' and dropout == 'none' and v_layout == 'row' and not target.wgmma
    cost:
      let:
        cu_flops: 1e6 * target.matrix_tflops / target.compute_units  # in a microsecond
        blocks: batch_heads * ceil(seqlen_q / tile.m)
        slots: compute_units * occupancy
        waves: ceil(blocks / slots)
        steps: ceil(seqlen_k / tile.n)
        overhang: 0 if tile.m % tile.n == 0 else 0.4  # of the step that holds a tile's last key
        mean_steps: min(steps, (max(2 * seqlen_k - seqlen_q, seqlen_k) + tile.m) / (2 * tile.n) + overhang)
        is_uneven: mask and seqlen_q > tile.m
        # Under a mask the long blocks start first, and the short ones nearly fill the last wave.
        steps_of_a_cu: max(steps, blocks / compute_units * mean_steps + 0.3 * steps) if is_uneven else ceil(blocks / compute_units) * steps
        steps_in_a_row: max(steps, blocks / slots * mean_steps) if is_uneven else waves * steps
      parts:
        start: 4
        products: steps_of_a_cu * 2 * tile.m * tile.n * (key_cols + value_cols + 64) / (cu_flops * efficiency)
        waits: steps_in_a_row * 0.3
        tiles: waves * 1.5
        memory: batch_heads * (seqlen_q + seqlen_k) * 4 * hdim / (1e3 * target.memory_gbps)
    guards:
      narrow_values: hdim != 192 or hdim_v <= 128
      short_queries_are_decoded: not paged or seqlen_q >= 17
      scale_folds_into_exponent: positive_scale == 1 or unaligned or bias != 'none' or softcap
    rules:
      softcap_stores_lse:
        require: lse or not softcap
        because: a rare feature is built only in the instances that serve the most calls
      no_fp8_cache:
        require: dtype not in ['fp16_fp8', 'bf16_fp8']
        because: only the split-KV kernels apply a cache's scales
      paged_has_every_check:
        require: not paged or (mask and lse and dropout == 'none' and pad_seqlen_q and pad_seqlen_k and pad_hdim_q and pad_hdim_v)
        because: pages are built only in the instances that serve the most calls
      paged_bias_has_softcap:
        require: not paged or softcap or bias == 'none'
        because: a rare feature is built only in the instances that serve the most calls
      paged_is_aligned:
        require: not paged or (v_layout == 'row' and not unaligned)
        because: the split-KV kernel serves the other paged calls
      group_col_v_is_unaligned:
        require: v_layout == 'row' or mode == 'batch' or unaligned
        because: a sequence may start anywhere in a column of V
    # These come before the pipelines' own. `pingpong` is declared last, since names follow the order of the choices.
    defaults:
      - {when: pingpong_keys == 32 and target.deep_products, prefer: seqlen_q > 128, use: {pipeline: pingpong, tile: 256x32, warp_gemm: mfma_native_32x32x16_sb_t}}
      - {when: pingpong_keys == 64 and target.deep_products, prefer: seqlen_q > 128, use: {pipeline: pingpong, tile: 256x64, warp_gemm: mfma_native_32x32x16_sb_t}}
      - {when: pingpong_keys == 128 and target.deep_products, prefer: seqlen_q > 128, use: {pipeline: pingpong, tile: 256x128, warp_gemm: mfma_native_32x32x16_sb_t}}
      - {when: pingpong_keys == 32 and not target.deep_products, prefer: seqlen_q > 128, use: {pipeline: pingpong, tile: 256x32, warp_gemm: mfma_32x32x16_sb_t}}
      - {when: pingpong_keys == 64 and not target.deep_products, prefer: seqlen_q > 128, use: {pipeline: pingpong, tile: 256x64, warp_gemm: mfma_32x32x16_sb_t}}
      - {when: pingpong_keys == 128 and not target.deep_products, prefer: seqlen_q > 128, use: {pipeline: pingpong, tile: 256x128, warp_gemm: mfma_32x32x16_sb_t}}
    pipelines:
      wgmma:
        header: forward/wgmma.h
        needs: [wgmma, tma]
        # TMA checks bounds at no cost, so few pad combinations are built.
        takes: {dtype: all, hdim: [64, 96, 128, 192, 256], mode: all, mask: all, bias: all, lse: all, dropout: [none, on],
                paged: all, pad_seqlen_q: true, pad_seqlen_k: true, pad_hdim_q: all, pad_hdim_v: all, softcap: all}
        choices:
          stages: {values: [2, 3], label: "s{}"}
        let:
          value_dim: 128 if hdim == 192 else hdim
          wide: 128 if hdim == 96 else hdim
          stage_bytes: 2 * tile.n * (wide + min(wide, max(value_dim, 128)) + (tile.m if bias == 'elementwise' else 0))
        guards:
          tensor_maps: mappable == 1 and seqlen_q >= 1 and seqlen_k >= 1
          page_boxes: not paged or boxed_pages == 1
          bias_map: bias != 'elementwise' or mappable_bias == 1
        rules:
          staged_bias:
            require: bias != 'elementwise' or (mode == 'batch' and not paged and hdim <= 128 and 128 % tile.n == 0 and dtype.bias == dtype.gemm)
            because: TMA stages the bias as it is, from a column that is a multiple of 8, beside tiles that leave room
          pads:
            require: pad_hdim_q == pad_hdim_v
            because: TMA checks bounds at no cost, so fewer pad combinations are built
          converts_nothing:
            require: dtype.q == dtype.gemm and dtype.k == dtype.gemm and dtype.v == dtype.gemm and dtype.o == dtype.gemm
            because: TMA copies elements as they are
          tile:
            require: tile.m in [128, 192] and tile.n >= 64 and 3 * tile.n // 4 + value_dim // 2 <= (200 if tile.m == 128 else 128)
            because: two or three warpgroups take 64 rows each, and hold scores, weights and output in registers
          dropout_tile:
            require: dropout == 'none' or 128 % tile.n == 0
            because: dropout finds a score's random value by the bits of its column
          fits_lds:
            require: 2 * wide * tile.m + stages * stage_bytes + 2048 <= target.lds_bytes
            because: Q and the stages must fit in shared memory
        defaults:
          - {when: "hdim == 64 and dropout == 'none' and bias != 'elementwise' and not softcap", use: {tile: 192x128, stages: 2}}
          - {when: hdim <= 192, use: {tile: 128x128, stages: 2}}
          - {when: hdim == 256 and softcap, use: {tile: 128x64, stages: 2}}
          - {when: hdim == 256 and not softcap, use: {tile: 128x80, stages: 2}}
          - when: hdim in [64, 128, 256] and bias == 'none' and dropout == 'none' and not paged and not softcap
            prefer: seqlen_k <= 512
            use: {tile: [128x64, 128x80], stages: 2}
        cost:
          let: {slots: compute_units, efficiency: 0.92 if tile.m == 192 else 0.8}  # a third warpgroup hides more of the softmax
          parts:
            start: 6
            products: steps_of_a_cu * tile.m * tile.n * (key_cols + value_cols + 150) / (efficiency * cu_flops)
            tiles: waves * (0.4 + 6e-5 * tile.m * value_cols)

      portable:
        header: forward/portable.h
        label: ""
        takes: {dtype: all, hdim: all, mode: all, mask: all, bias: all, lse: all, dropout: all, v_layout: all, paged: all,
                pad_seqlen_q: all, pad_seqlen_k: all, pad_hdim_q: all, pad_hdim_v: all, unaligned: all, softcap: all}
        choices:
          warps: {values: [4, 8], label: "w{}"}
          warp_gemm:
            from: warp_gemms
            a: dtype.gemm
            b: dtype.gemm
            where: name in ['mfma_32x32x8_t', 'mfma_32x32x16_sb_t', 'mfma_16x16x16_t', 'mfma_native_32x32x16_sb_t',
                            'wmma_16x16x16_t', 'mma_16x8x16']
          q_in: {values: [registers, lds], label: {registers: "", lds: qlds}}
          blocks_per_cu: {values: [1, 2, 3], label: "o{}"}
        let:
          spills_with_128_queries: hdim == 64 and mode == 'group' and mask and bias == 'elementwise' and unaligned
          # On sm_100, the one target with so much LDS and no wgmma, a mask makes such warps spill.
          has_tall_warps: >-
            bias == 'none' and dropout == 'none' and not unaligned
            and not (mask and hdim == 128 and target.lds_bytes > 196608 and not target.wgmma)
          q_bytes: 2 * tile.m * (key_cols + 8)
          score_tiles: (1 if bias == 'elementwise' else 0) + (1 if target.repeated_operands else 0)
          v_bytes: 2 * tile.n * value_cols + 16 * max(tile.n, value_cols)
          loop_bytes: 2 * tile.n * (key_cols + 8) + v_bytes + 2 * (tile.n + 8) * score_tiles * tile.m + 48
          lds: q_bytes + loop_bytes if q_in == 'lds' else max(q_bytes, loop_bytes)
          accumulators: tile.m * (tile.n + min(hdim, value_cols) + (0 if q_in == 'lds' else hdim // 2)) // (warps * target.wave_size)
        rules:
          odd_hdims_have_every_pad:
            require: hdim == key_cols or (pad_seqlen_q and pad_seqlen_k and pad_hdim_q and pad_hdim_v and not unaligned and v_layout == 'row')
            because: head dims 96 and 192 are built only in the aligned instances that serve the most calls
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
        defaults:
          - when: target.matrix_unit == 'mfma' and hdim <= 128 and not target.deep_products
            use: {tile: 128x32, warps: 4, warp_gemm: mfma_32x32x16_sb_t, q_in: registers, blocks_per_cu: 1}
          - when: target.matrix_unit == 'mfma' and hdim > 128 and not target.deep_products
            use: {tile: 64x32, warps: 4, warp_gemm: mfma_16x16x16_t, q_in: registers, blocks_per_cu: 1}
          - when: target.deep_products and hdim == 256
            use: {tile: 128x32, warps: 4, warp_gemm: mfma_native_32x32x16_sb_t, q_in: lds, blocks_per_cu: 1}
          - when: target.deep_products and hdim < 256
            use: {tile: 128x32, warps: 4, warp_gemm: mfma_native_32x32x16_sb_t, q_in: registers, blocks_per_cu: 1}
          - when: target.matrix_unit == 'wmma' and (hdim <= 64 or (hdim <= 128 and not target.repeated_operands))
            use: {tile: 64x32, warps: 4, warp_gemm: wmma_16x16x16_t, q_in: lds, blocks_per_cu: 1}
          - when: target.matrix_unit == 'wmma' and (hdim > 128 or (hdim > 64 and target.repeated_operands))
            use: {tile: 64x16, warps: 4, warp_gemm: wmma_16x16x16_t, q_in: lds, blocks_per_cu: 1}
          - when: target.matrix_unit == 'mma' and hdim <= 64 and not spills_with_128_queries
            use: {tile: 128x64, warps: 4, warp_gemm: mma_16x8x16, q_in: registers, blocks_per_cu: 2}
          - when: target.matrix_unit == 'mma' and spills_with_128_queries
            use: {tile: 64x64, warps: 4, warp_gemm: mma_16x8x16, q_in: registers, blocks_per_cu: 2}
          - when: target.matrix_unit == 'mma' and key_cols == 128 and has_tall_warps
            use: {tile: 128x32, warps: 4, warp_gemm: mma_16x8x16, q_in: lds, blocks_per_cu: 2}
          - when: target.matrix_unit == 'mma' and key_cols == 128 and not has_tall_warps
            use: {tile: 64x64, warps: 4, warp_gemm: mma_16x8x16, q_in: registers, blocks_per_cu: 2}
          - when: target.matrix_unit == 'mma' and hdim == 192
            use: {tile: 128x64, warps: 8, warp_gemm: mma_16x8x16, q_in: registers, blocks_per_cu: 1}
          - when: target.matrix_unit == 'mma' and hdim == 256
            use: {tile: 128x64, warps: 8, warp_gemm: mma_16x8x16, q_in: lds, blocks_per_cu: 1}
          - when: target.matrix_unit == 'mma' and target.lds_bytes < 131072 and hdim == 128
            use: {tile: 64x64, warps: 4, warp_gemm: mma_16x8x16, q_in: registers, blocks_per_cu: 2}
          - when: target.matrix_unit == 'mma' and target.lds_bytes < 131072 and hdim == 256
            use: {tile: 64x32, warps: 4, warp_gemm: mma_16x8x16, q_in: lds, blocks_per_cu: 1}
          # A shorter tile for few queries, and on RDNA, whose usual one is short, a taller one.
          - when: has_extra_tile and hdim in [64, 128]
            use: {tile: 64x32, warps: 4, warp_gemm: mfma_16x16x16_t, q_in: registers, blocks_per_cu: 1}
          - when: has_extra_tile and hdim in [64, 128]
            use: {tile: 64x64, warps: 4, warp_gemm: mma_16x8x16, q_in: registers, blocks_per_cu: 2}
          - when: has_extra_tile and (hdim == 64 or (hdim == 128 and not target.repeated_operands))
            use: {tile: 128x32, warps: 8, warp_gemm: wmma_16x16x16_t, q_in: lds, blocks_per_cu: 1}
        cost:
          let: {efficiency: 0.7 / (1 + 48 / tile.m)}

      pingpong:
        header: forward/pingpong.h
        needs: [unified_registers]
        # Buffers check bounds at no cost, so few pad combinations are built.
        takes: {dtype: all, hdim: [64, 96, 128, 192], mode: all, mask: all, bias: [none, alibi], lse: all, paged: all,
                pad_seqlen_q: true, pad_seqlen_k: true, pad_hdim_q: all, pad_hdim_v: all, softcap: all}
        choices:
          tile: {values: {256x32: {m: 256, n: 32}, 256x64: {m: 256, n: 64}, 256x128: {m: 256, n: 128}}}
          warp_gemm:
            where: name in ['mfma_32x32x16_sb_t', 'mfma_native_32x32x16_sb_t']
        guards:
          buffers: near_rows == 1
          page_pieces: not paged or boxed_pages == 1
        rules:
          pads:
            require: pad_hdim_q == pad_hdim_v and (pad_hdim_q or hdim == key_cols)
            because: buffers check bounds at no cost, so fewer pad combinations are built
          converts_nothing:
            require: dtype.q == dtype.gemm and dtype.k == dtype.gemm and dtype.v == dtype.gemm
            because: buffer loads copy elements as they are
          tile:
            require: tile.m == 256 and tile.n * value_cols in [4096, 8192]
            because: each of eight waves takes 32 queries, and each thread moves 8 or 16 elements of V
          fits_lds:
            require: 4 * tile.n * (key_cols + value_cols) <= target.lds_bytes
            because: two stages of K and V must fit in LDS
        cost:
          let: {efficiency: 0.8}

  fmha_fwd_splitkv:
    type: km::fmha_fwd::SplitKvKernel
    traits: [dtype, hdim, mode, mask, bias, v_layout, paged, pad_hdim_q, pad_hdim_v, unaligned, softcap]
    choices:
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
      key_cols: 128 if hdim == 96 else 256 if hdim == 192 else hdim
      value_cols: 128 if hdim in [96, 192] else hdim
      column_warps: warps * max(warp_gemm_qk.n, warp_gemm_pv.k) // tile.n
      fp8_cache: dtype in ['fp16_fp8', 'bf16_fp8']
      # An fp8 cache's next tile waits in registers, to be widened, even where others are copied asynchronously.
      short_of_registers: target.matrix_unit == 'wmma' or (target.async_copy and fp8_cache and hdim == 256 and pipeline == 'portable')
    guards:
      narrow_values: hdim != 192 or hdim_v <= 128
    rules:
      odd_hdims_are_padded:
        require: hdim == key_cols or (pad_hdim_q and not unaligned and not fp8_cache)
        because: head dims 96 and 192 are built only in the aligned instances of a 16-bit cache that serve the most calls
      hdim_pads_together:
        require: pad_hdim_q == pad_hdim_v and (pad_hdim_q or not unaligned)
        because: decoding waits for memory, so a second bounds check costs nothing
      fp8_cache_has_every_check:
        require: dtype not in ['fp16_fp8', 'bf16_fp8'] or (mask and pad_hdim_q)
        because: a rare feature is built only in the instances that serve the most calls
      fp8_cache_is_mostly_plain: &fp8_cache_is_mostly_plain
        require: dtype not in ['fp16_fp8', 'bf16_fp8'] or (hdim >= 128 if softcap else hdim >= 64 and bias == 'none' and not unaligned)
        because: for an fp8 cache, a few wide instances with a soft cap serve the rare calls
      col_v_is_unaligned:
        require: v_layout == 'row' or unaligned
        because: a sequence or a page may start and end anywhere in a column of V
      products_share_rows:
        require: warp_gemm_qk.m == tile.m and warp_gemm_pv.m == tile.m and warp_gemm_pv.n <= hdim
        because: both products hold each of the tile's rows in the same lanes
      warp_keys:
        require: tile.n * column_warps == warps * max(warp_gemm_qk.n, warp_gemm_pv.k)
        because: each warp takes one warp GEMM's worth of keys
      column_warps:
        require: column_warps == 1 or (short_of_registers and column_warps <= min(hdim, value_cols) // 64)
        because: warps share out V's columns only where their registers would not hold them all
      stages_need_async_copies: &stages_need_async_copies
        require: (stages > 1) == target.async_copy
        because: without asynchronous copies the next tile waits in registers, not in a stage
      fits_lds:
        require: lds <= target.lds_bytes
        because: the stages must fit in LDS
    cost:
      let:
        tiles: ceil(seqlen_k / tile.n)
        slots: compute_units * min(occupancy, 3)
        shares: max(1, min(floor(slots / batch_heads), floor(seqlen_k / (4 * tile.n))))
        waves: ceil(batch_heads * shares / slots)
        steps_of_a_cu: ceil(batch_heads * shares / compute_units) * ceil(tiles / shares)
      parts:
        start: 6
        jobs: waves * 1.4
        waits: waves * ceil(tiles / shares) * 0.4 / stages
        loads: steps_of_a_cu * tile.n * 4 * hdim / 1.6e5
        memory: batch_heads * seqlen_k * 4 * hdim / (1e3 * target.memory_gbps)
        join: 2.7 if shares > 1 else 0
    pipelines:
      tma:
        header: decoding/tma.h
        needs: [tma]
        takes: {dtype: all, hdim: [64, 96, 128, 192, 256], mode: all, mask: all, bias: [none, alibi], paged: all,
                pad_hdim_q: all, pad_hdim_v: all, softcap: all}
        let:
          lds: stages * 2 * tile.n * (hdim if fp8_cache else max(hdim, value_cols) + value_cols) + 2 * tile.m * (key_cols + 8) + 2048
        guards:
          tensor_maps: mappable == 1 and seqlen_k >= 1
          page_boxes: not paged or boxed_pages == 1
        rules:
          converts_nothing:
            require: dtype.k == dtype.v and dtype.k == ('fp8' if fp8_cache else dtype.gemm)
            because: TMA copies elements as they are, and only an fp8 cache is widened afterwards
        defaults:
          - {when: not (paged or fp8_cache), use: {tile: 16x64, warps: 4, stages: 3, warp_gemm_qk: mma_16x8x16}}
          - when: hdim <= 128 and bias == 'none' and not (paged or fp8_cache or softcap)
            use: {tile: 16x128, warps: 8, stages: 3, warp_gemm_qk: mma_16x8x16}
          - {when: paged or fp8_cache, use: {tile: 16x64, warps: 4, stages: 2, warp_gemm_qk: mma_16x8x16}}

      portable:
        header: decoding/portable.h
        label: ""
        takes: {dtype: all, hdim: all, mode: all, mask: all, bias: all, v_layout: all, paged: all,
                pad_hdim_q: all, pad_hdim_v: all, unaligned: all, softcap: all}
        let:
          lds: stages * 2 * tile.n * (key_cols + value_cols + 16) + 2 * tile.m * (key_cols + (stages + 2) * (tile.n + 8))
        defaults:
          - {when: "target.matrix_unit == 'mfma' and hdim <= 128", use: {tile: 16x64, warps: 4, stages: 1, warp_gemm_qk: mfma_16x16x16_t}}
          - {when: "target.matrix_unit == 'mfma' and hdim > 128", use: {tile: 16x32, warps: 2, stages: 1, warp_gemm_qk: mfma_16x16x16_t}}
          - {when: "target.matrix_unit == 'wmma' and hdim <= 96", use: {tile: 16x64, warps: 4, stages: 1, warp_gemm_qk: wmma_16x16x16_t}}
          - {when: "target.matrix_unit == 'wmma' and hdim == 128", use: {tile: 16x64, warps: 8, stages: 1, warp_gemm_qk: wmma_16x16x16_t}}
          - {when: "target.matrix_unit == 'wmma' and hdim == 192", use: {tile: 16x32, warps: 4, stages: 1, warp_gemm_qk: wmma_16x16x16_t}}
          - {when: "target.matrix_unit == 'wmma' and hdim == 256", use: {tile: 16x32, warps: 8, stages: 1, warp_gemm_qk: wmma_16x16x16_t}}
          - {when: "target.matrix_unit == 'mma' and hdim <= 128", use: {tile: 16x64, warps: 4, stages: 3, warp_gemm_qk: mma_16x8x16}}
          - {when: "target.matrix_unit == 'mma' and hdim > 128 and not fp8_cache", use: {tile: 16x64, warps: 4, stages: 2, warp_gemm_qk: mma_16x8x16}}
          - {when: "target.matrix_unit == 'mma' and hdim == 256 and fp8_cache", use: {tile: 16x32, warps: 4, stages: 2, warp_gemm_qk: mma_16x8x16}}
          - when: target.matrix_unit == 'mma' and target.lds_bytes < 131072 and hdim in [96, 128]
            use: {tile: 16x64, warps: 4, stages: 2, warp_gemm_qk: mma_16x8x16}
          - when: target.matrix_unit == 'mma' and target.lds_bytes < 131072 and hdim > 128 and not fp8_cache
            use: {tile: 16x32, warps: 2, stages: 2, warp_gemm_qk: mma_16x8x16}

  # Split-KV for more rows than decoding's tile holds. It always has a mask and checks every bound.
  fmha_fwd_tall:
    type: km::fmha_fwd::TallKernel
    traits: [dtype, hdim, mode, bias, v_layout, paged, unaligned, softcap]
    choices:
      tile:
        values:
          64x32: {m: 64, n: 32}
          64x64: {m: 64, n: 64}
          128x64: {m: 128, n: 64}
          128x128: {m: 128, n: 128}
      stages: {values: [1, 2, 3], label: "s{}"}
    rules:
      fp8_cache_is_mostly_plain: *fp8_cache_is_mostly_plain
      alibi_has_softcap:
        require: softcap or bias == 'none'
        because: a rare feature is built only in the instances that serve the most calls
      stages_need_async_copies: *stages_need_async_copies
      fits_lds:
        require: lds <= target.lds_bytes
        because: the stages must fit in LDS
    # The keys are shared out until the GPU is full. No fact gives the query heads of a key head.
    cost:
      let:
        cu_flops: 1e6 * target.matrix_tflops / target.compute_units  # in a microsecond
        steps_of_a_cu: ceil(batch_heads * ceil(seqlen_q / tile.m) * ceil(seqlen_k / tile.n) / compute_units)
      parts:
        start: 6
        products: steps_of_a_cu * 4 * tile.m * tile.n * hdim / (0.6 * cu_flops)
        waits: steps_of_a_cu * 0.3 / stages
        memory: batch_heads * seqlen_k * 4 * hdim / (1e3 * target.memory_gbps)
    pipelines:
      wgmma:
        header: decoding/wgmma.h
        needs: [wgmma, tma]
        takes: {dtype: all, hdim: [64, 96, 128, 192, 256], mode: all, bias: [none, alibi], paged: all, softcap: all}
        let:
          value_dim: 128 if hdim in [96, 192] else hdim
          lds: 2 * max(hdim, value_dim) * (tile.m + stages * tile.n) + 2 * stages * tile.n * value_dim + 2048
        guards:
          tensor_maps: mappable == 1 and seqlen_k >= 1
          page_boxes: not paged or boxed_pages == 1
          narrow_values: hdim != 192 or hdim_v <= 128
          scale_folds_into_exponent: positive_scale == 1 or bias != 'none' or softcap
        rules:
          converts_nothing:
            require: dtype.q == dtype.gemm and dtype.k == dtype.gemm and dtype.v == dtype.gemm and dtype.o == dtype.gemm
            because: TMA copies elements as they are
          tile:
            require: tile.m == 128
            because: two warpgroups take 64 rows each
        defaults:
          - {when: hdim < 256, use: {tile: 128x128, stages: 2}}
          - {when: hdim == 256, use: {tile: 128x64, stages: 2}}

      portable:
        header: decoding/portable.h
        label: ""
        takes: {dtype: all, hdim: [32, 64, 128, 256], mode: all, bias: [none, alibi], paged: all, softcap: all}
        choices:
          warps: {values: [4], label: "w{}"}
          warp_gemm_qk: {<<: *decode_warp_gemms, where: "name in ['mfma_16x16x16_t', 'wmma_16x16x16_t', 'mma_16x8x16']"}
          warp_gemm_pv: {<<: *decode_warp_gemms, usually: warp_gemm_qk, label: "pv{}"}
        let:
          lds: max(stages * (4 * tile.n * (hdim + 8) + 16) + 2 * tile.m * (hdim + tile.n + 16), 4 * tile.m * (hdim + 8))
        guards:
          pays: slow_splits_pay == 1
        rules:
          warp_rows:
            require: tile.m == 16 * warps and warp_gemm_pv == warp_gemm_qk
            because: each warp takes 16 rows, in the same lanes for both products
        defaults:
          - {when: target.matrix_unit == 'mfma', use: {tile: 64x32, warps: 4, stages: 1, warp_gemm_qk: mfma_16x16x16_t}}
          - {when: target.matrix_unit == 'wmma', use: {tile: 64x32, warps: 4, stages: 1, warp_gemm_qk: wmma_16x16x16_t}}
          - {when: "target.matrix_unit == 'mma' and hdim <= 128", use: {tile: 64x64, warps: 4, stages: 2, warp_gemm_qk: mma_16x8x16}}
          - {when: "target.matrix_unit == 'mma' and hdim == 256", use: {tile: 64x32, warps: 4, stages: 2, warp_gemm_qk: mma_16x8x16}}

  fmha_fwd_combine:
    header: decoding/combine.h
    type: km::fmha_fwd::CombineKernel
    traits: [dtype, hdim, mode]
    choices:
      block_size: {values: [128, 256], label: "t{}"}
    rules:
      whole_teams:
        require: 256 % hdim == 0
        because: a power of two of threads takes a row
    defaults:
      - use: {block_size: 256}
