version: 1
operator: gemm
summary: Batched, strided matrix product with optional scales and bias.
folder: gemm
host: [launch.cpp]
python: operator.py

arguments:
  dtype: {trait: dtype, doc: The element types.}
  m: {type: int64, doc: Rows of a and c.}
  n: {type: int64, doc: Columns of b and c.}
  k: {type: int64, doc: Columns of a and rows of b.}
  a: {input: 2, doc: "[m, k]."}
  b: {input: 2, doc: "[k, n]."}
  c: {output: 2, doc: "[m, n]."}
  batch_rank: {type: int32, doc: "Batch dimensions, 0 to 8."}
  batch: {type: int64, count: 8, doc: "Their lengths, outermost first."}
  a_batch_strides: {type: int64, count: 8, doc: "Their strides in a, with 0 to broadcast."}
  b_batch_strides: {type: int64, count: 8, doc: "Their strides in b, with 0 to broadcast."}
  c_batch_strides: {type: int64, count: 8, doc: Their strides in c.}
  scale_a: {input: 1, since: 2, doc: "float32 [m], multiplies c's rows; may be null."}
  scale_b: {input: 1, since: 2, doc: "float32 [n], multiplies c's columns; may be null."}
  bias: {input: 1, since: 2, doc: "float32 [n], added after the scales; may be null."}
  out_dtype: {enum: [usual, fp16, bf16], since: 2, doc: "The type of c, for one-byte inputs. The usual one is bf16."}

facts:
  batch: {min: 1, size: true, tuned: false, doc: Matrices in c.}
  m: {min: 1, size: true, doc: Rows of a and c.}
  n: {min: 1, size: true, tuned: false, doc: Columns of b and c.}
  columns: {min: 1, size: true, doc: "Columns of all of c's matrices, since a batch adds tiles as a wider matrix does."}
  k: {min: 0, size: true, doc: Columns of a and rows of b.}
  outputs: {min: 1, doc: Elements in c.}
  alignment: {values: [1, 2, 4, 8, 16], doc: Bytes that every matrix's contiguous runs start and end on.}
  mappable: {values: [0, 1], doc: "1 when tensor maps hold the matrices: no stride is negative or huge, and at most three batch dimensions stay apart."}
  near_rows: {values: [0, 1], doc: "1 when each matrix's contiguous runs follow each other at under 2^22 elements, without overlap, as buffers need."}

traits:
  dtype:
    values:
      fp16: {a: fp16, b: fp16, acc: fp32, c: fp16}
      bf16: {a: bf16, b: bf16, acc: fp32, c: bf16}
      fp8: {a: fp8, b: fp8, acc: fp32, c: bf16}
      fp8_bf8: {a: fp8, b: bf8, acc: fp32, c: bf16}
      bf8_fp8: {a: bf8, b: fp8, acc: fp32, c: bf16}
      bf8: {a: bf8, b: bf8, acc: fp32, c: bf16}
      int8: {a: int8, b: int8, acc: int32, c: bf16}
    on_request: [int8]
  a_layout: {values: [row, col], label: "a{}"}
  b_layout: {values: [row, col], label: "b{}"}
  pad_m: {values: [false, true], guard: "pad_m or m % tile.m == 0", label: pm}
  pad_n: {values: [false, true], guard: "pad_n or n % tile.n == 0", label: pn}
  pad_k: {values: [false, true], guard: "pad_k or k % tile.k == 0", label: pk}
  unaligned: {values: [false, true], guard: "unaligned or alignment % 16 == 0", label: any}

kernels:
  gemm:
    type: km::gemm::Kernel
    traits: [dtype, a_layout, b_layout, pad_m, pad_n, pad_k, unaligned]
    choices:
      tile:
        values:
          16x32x256: {m: 16, n: 32, k: 256}
          16x64x128: {m: 16, n: 64, k: 128}
          32x32x256: {m: 32, n: 32, k: 256}
          32x128x64: {m: 32, n: 128, k: 64}
          64x64x64: {m: 64, n: 64, k: 64}
          64x128x64: {m: 64, n: 128, k: 64}
          128x128x32: {m: 128, n: 128, k: 32}
          128x128x64: {m: 128, n: 128, k: 64}
          128x160x64: {m: 128, n: 160, k: 64}
          128x192x64: {m: 128, n: 192, k: 64}
          128x256x64: {m: 128, n: 256, k: 64}
          192x128x64: {m: 192, n: 128, k: 64}
          256x128x64: {m: 256, n: 128, k: 64}
          256x256x64: {m: 256, n: 256, k: 64}
          64x64x128: {m: 64, n: 64, k: 128}
          64x128x128: {m: 64, n: 128, k: 128}
          128x128x128: {m: 128, n: 128, k: 128}
          128x160x128: {m: 128, n: 160, k: 128}
          128x192x128: {m: 128, n: 192, k: 128}
          128x256x128: {m: 128, n: 256, k: 128}
          192x128x128: {m: 192, n: 128, k: 128}
          256x256x128: {m: 256, n: 256, k: 128}
      stages: {values: [1, 2, 3, 4, 5, 6, 8], label: "s{}"}
    let:
      element_bytes: 2 if dtype.a in ['fp16', 'bf16'] else 1
      has_wgmma: target.wgmma and (element_bytes == 2 or (a_layout == 'row' and b_layout == 'col'))
      # The tiles for small products are built only in the instances that serve the most calls.
      has_extra_tiles: not target.wgmma and pad_m and pad_n and pad_k and not unaligned and (element_bytes == 2 or (a_layout == 'row' and b_layout == 'col'))
    rules:
      unaligned_is_a_fallback:
        require: not unaligned or (pad_m and pad_n and pad_k)
        because: element-wise access only catches what vectors cannot, so it is built with every pad
    # A block for each tile. No AMD GPU was timed: the constants are round figures, which `tune` corrects.
    cost:
      let:
        cu_flops: 2e6 * target.matrix_tflops / target.compute_units / element_bytes  # in a microsecond
        splits: 1
        blocks: batch * ceil(m / tile.m) * ceil(n / tile.n) * splits
        steps: ceil(k / (tile.k * splits))
        steps_of_a_cu: ceil(blocks / compute_units) * steps
        multiplying: steps_of_a_cu * 2 * tile.m * tile.n * tile.k / (cu_flops * efficiency)
        moving: batch * ((m + n) * k * element_bytes + 2 * m * n) / (1e3 * target.memory_gbps)
      parts:
        start: 4
        products: multiplying
        loads: steps_of_a_cu * (tile.m + tile.n) * tile.k * element_bytes / (3e4 if unaligned else 2e5)
        waits: ceil(blocks / (compute_units * occupancy)) * (1 + steps * 0.3 / max(1, stages - 1))
        memory: moving
        starved: 0.3 * max(0, moving - multiplying)  # what the products do not hide of the memory
        join: 2 + 0.3 * splits + blocks * tile.m * tile.n * 8 / (1e3 * target.memory_gbps) if splits > 1 else 0
    # Portable tiles for small products, which compete with whichever pipeline serves the call.
    defaults:
      - when: has_wgmma and not unaligned
        prefer: outputs <= 262144
        challenger: true
        use: &few_rows {pipeline: portable, tile: 16x32x256, stages: 4, warps: 4, warp_gemm: [mma_16x8x16, mma_16x8x32, mma_i8_16x8x32], split_k: 1}
      - {when: not has_wgmma and not unaligned, prefer: m <= 64, challenger: true, use: *few_rows}
      - {when: has_extra_tiles, prefer: m <= 64, challenger: true, use: {<<: *few_rows, split_k: 4}}
      - when: not unaligned
        prefer: m <= 64
        challenger: true
        use: &few_rows_on_amd {pipeline: portable, tile: 16x64x128, stages: 2, warps: 4, warp_gemm: [mfma_16x16x32_t, wmma_16x16x16_t], split_k: 1}
      - {when: has_extra_tiles, prefer: outputs <= 262144, challenger: true, use: *few_rows_on_amd}
      - {when: has_extra_tiles, prefer: m <= 64, challenger: true, use: {<<: *few_rows_on_amd, split_k: 4}}
      - when: has_extra_tiles
        prefer: outputs <= 2097152
        challenger: true
        use: &few_tiles
          pipeline: portable
          tile: 64x64x64
          stages: 2
          warps: 4
          warp_gemm: [mfma_32x32x16_t, mfma_f8_32x32x16_t, mfma_i8_32x32x32_t, mfma_i8_32x32x8x4_t, wmma_16x16x16_t, wmma_i8_16x16x16_t]
          split_k: 16
      - when: has_extra_tiles and (element_bytes == 1 or not target.unified_registers)
        prefer: outputs <= 2097152
        challenger: true
        use: {<<: *few_tiles, split_k: 1}
      - {when: has_extra_tiles, prefer: outputs <= 2097152, challenger: true, use: {<<: *few_rows, tile: 64x64x64, split_k: 16}}
    pipelines:
      wgmma:
        header: wgmma.h
        needs: [wgmma, tma]
        # TMA needs aligned rows and checks bounds at no cost, so only the padded instances are built.
        takes: {dtype: all, a_layout: all, b_layout: all, pad_m: true, pad_n: true, pad_k: true}
        choices:
          cluster: {values: [1, 2], label: "c{}"}
        guards:
          tensor_maps: mappable == 1 and k >= 1
        rules:
          types:
            require: (dtype.b == dtype.a or (dtype.a in ['fp8', 'bf8'] and dtype.b in ['fp8', 'bf8'])) and dtype.c in ['fp16', 'bf16']
            because: wgmma mixes no types but fp8 and bf8, and the result is written in 16-bit elements
          layouts:
            require: has_wgmma
            because: wgmma reads one-byte types only with k contiguous
          tile:
            require: tile.m in [64, 128, 192] and tile.k * element_bytes == 128 and stages >= 3
            because: up to three warpgroups take 64 rows each, 128 bytes of k at a time, and hold two stages while a third is loaded
          whole_slabs:
            require: tile.n % 64 == 0 or b_layout == 'col'
            because: a B with n contiguous is loaded 64 columns at a time
          five_stages:
            require: stages != 5 or tile.n == 160
            because: the other tiles fill shared memory with an even number
          fits_lds:
            require: 128 * stages * (tile.m + tile.n) + 256 * tile.m + 3072 <= target.lds_bytes
            because: the stages, the result's slabs, its scales and its bias must fit in shared memory
        defaults:
          - {prefer: outputs <= 4194304, use: {tile: [64x64x64, 64x64x128], stages: 8, cluster: 1}}
          - {prefer: m <= 64, use: {tile: [64x128x64, 64x128x128], stages: 8, cluster: 1}}
          - {prefer: m > 64, use: {tile: [128x256x64, 128x256x128, 128x192x64, 128x192x128, 192x128x64, 192x128x128], stages: 4, cluster: 2}}
          - {prefer: m > 64, use: {tile: [128x160x64, 128x160x128], stages: 5, cluster: 2}}
          - use: {tile: [128x128x64, 128x128x128], stages: 6, cluster: 2}  # the best to have alone
        # In short, what schedule.h works out: a last round that is not full is split along k, or cut in halves.
        cost:
          let:
            clusters: max(1, floor(compute_units / cluster))
            rows: ceil(m / tile.m)
            cols: ceil(n / tile.n)
            # A cluster's blocks lie one below the other or abreast: whichever makes fewer tiles, or else fewer loads,
            # or else shares the larger operand.
            pairs_of_rows: ceil(rows / cluster)
            pairs_of_cols: ceil(cols / cluster)
            tiles_below: pairs_of_rows * cols
            tiles_abreast: rows * pairs_of_cols
            rows_below: cluster * min(tile.m, m) + tile.n
            rows_abreast: tile.m + cluster * tile.n
            is_abreast: rows_abreast + (0 if m > n else 1) <= rows_below if tiles_abreast == tiles_below else tiles_abreast < tiles_below
            tiles: batch * min(tiles_below, tiles_abreast)
            rounds: floor(tiles / clusters)
            last: tiles - rounds * clusters
            step: 1.25e-5 * tile.m * (tile.n + 15) * (1.14 if dtype.acc == 'fp32' and element_bytes == 1 and tile.n > 192 else 1)
            splits: max(1, min(floor(clusters / last), steps / 6, 24))
            steps: ceil(k / tile.k)
            joining: 1.5 + splits * (0.145 + 1e-6 * last * cluster * min(tile.m, m + 15) * tile.n)
            unsplit: min(last, 1) * ((tile.n / 2 + 90) / (tile.n + 90) if tile.n % 128 == 0 and 2 * last <= clusters else 1)
            is_split: steps * step / splits + joining < steps * step * unsplit
            busy: (rounds + (1 / splits if is_split else unsplit)) * steps * step
            loading: tiles * steps * 3e-6 * (rows_abreast if is_abreast else rows_below)
            outputs_of_a_cu: ceil(tiles / clusters) * tile.m * tile.n
            # The first eight clusters to read a line each pay for it.
            rows_read: m * min(pairs_of_cols if is_abreast else cols, 8) + n * min(rows if is_abreast else pairs_of_rows, 8)
            reading: batch * k * rows_read * (element_bytes / (8e3 * target.memory_gbps))
          parts:
            start: 6.5
            products: busy
            loads: 0.3 * loading
            first_reads: 0.28 * reading
            later_loads: 0.1 * min(rounds, 1) * loading
            lone_loads: 0.9 * loading if rows == 1 else 0  # no other tile has brought B into the L2 cache
            crowded: 0.4 * max(0, 2.8 * loading + 0.9 * reading - busy)  # what the products do not hide of the loads
            waits: 0.02 * (rounds + (1 / splits if is_split else min(last, 1))) * steps  # half a tile waits as long
            memory: 0.45 * moving
            starved: 0.4 * max(0, moving - busy)
            stores: 4.6e-5 * outputs_of_a_cu
            short_jobs: 1e-6 * outputs_of_a_cu * max(0, 8 - steps)  # too short to hide the stores of the job before
            join: 1.1 * joining if is_split else 0

      buffered:
        header: buffered.h
        needs: [unified_registers]
        # Buffers check bounds at no cost, so only the padded instances are built.
        takes: {dtype: all, a_layout: all, b_layout: all, pad_m: true, pad_n: true, pad_k: true}
        choices:
          warps: {values: [4, 8], label: "w{}"}
          warp_gemm:
            from: warp_gemms
            a: dtype.a
            b: dtype.b
            where: name in ['mfma_32x32x16_sb_t', 'mfma_native_32x32x16_sb_t', 'mfma_f8_32x32x32_t', 'mfma_native_f8_32x32x64_t',
                            'mfma_i8_32x32x8x4_t', 'mfma_i8_32x32x32_t', 'mfma_native_i8_32x32x32_t']
        guards:
          buffers: near_rows == 1 and k >= 1
        rules:
          layouts:
            require: element_bytes == 2 or (a_layout == 'row' and b_layout == 'col')
            because: only 16-bit tiles can be transposed on their way through LDS
          types:
            require: dtype.c in ['fp16', 'bf16']
            because: a lane writes its results eight bytes at a time
          tile:
            require: tile.k * element_bytes == 128 and tile.m in [128, 256] and tile.n in [128, 256] and (warps == 8) == (tile.m * tile.n == 65536)
            because: a step is one cache line of each row, and a warp holds 64 or 128 sums in each lane
          fits_lds:
            require: stages <= 2 and 128 * stages * (tile.m + tile.n) <= target.lds_bytes
            because: the stages must fit in LDS, and a further tile waits in registers
          widest_instruction:
            require: warp_gemm.iterate_k == 1 or not target.deep_products
            because: the instructions of twice the depth run at twice the rate
        defaults:
          - prefer: outputs >= 4194304 and m >= 256 and n >= 256
            use: &large {tile: [256x256x64, 256x256x128], stages: 1, warps: 8, warp_gemm: [mfma_32x32x16_sb_t, mfma_f8_32x32x32_t, mfma_i8_32x32x8x4_t, mfma_i8_32x32x32_t]}
          - prefer: outputs >= 4194304 and m >= 256 and n >= 256
            use: &large_and_deep {<<: *large, stages: 2, warp_gemm: [mfma_native_32x32x16_sb_t, mfma_native_f8_32x32x64_t, mfma_native_i8_32x32x32_t]}
          - use: {<<: *large, tile: [128x128x64, 128x128x128], warps: 4}
          - use: {<<: *large_and_deep, tile: [128x128x64, 128x128x128], warps: 4}
        cost:
          let: {efficiency: 0.85 if warps == 8 else 0.7}

      portable:
        header: portable.h
        label: ""
        takes: {dtype: all, a_layout: all, b_layout: all, pad_m: all, pad_n: all, pad_k: all, unaligned: all}
        choices:
          warps: {values: [4, 8], label: "w{}"}
          warp_gemm: {from: warp_gemms, a: dtype.a, b: dtype.b}
          split_k: {values: [1, 2, 4, 16], label: {1: "", 2: split2, 4: split4, 16: split16}}
        let:
          row_padding: 0 if target.async_copy else 16
          a_bytes: tile.m * tile.k * element_bytes + row_padding * (tile.m if a_layout == 'row' else tile.k)
          b_bytes: tile.n * tile.k * element_bytes + row_padding * (tile.n if b_layout == 'col' else tile.k)
          lds: max(stages * (a_bytes + b_bytes), 2 * tile.m * (tile.n + 8) + 4 * tile.m + 8 * tile.n + 16)
          accumulators: tile.m * tile.n // (warps * target.wave_size)
        rules:
          warps_share_the_tile:
            require: tile.m >= warp_gemm.m and tile.n >= warp_gemm.n and tile.m * tile.n >= warps * warp_gemm.m * warp_gemm.n
            because: each warp takes at least one whole warp GEMM
          tile:
            require: 256 % tile.m == 0 and 256 % tile.n == 0
            because: the portable pipeline's tile is a power of two of warp GEMMs each way
          long_steps_are_for_few_rows:
            require: tile.m < 64 or tile.k * element_bytes <= 128
            because: a large tile's stages would leave no room for a second block
          two_steps:
            require: tile.k >= 2 * warp_gemm.k
            because: a warp reads one step's fragments while it multiplies another's
          fits_registers:
            require: accumulators <= 128 and (warps == 4 or accumulators >= 32)
            because: the accumulators must fit in registers, and a small tile has too little work for eight warps
          stages_need_async_copies:
            require: stages in [3, 4, 6, 8] if target.async_copy else stages == 2
            because: without asynchronous copies a further tile waits in registers, not in a stage
          fits_lds:
            require: lds <= target.lds_bytes
            because: the stages must fit in LDS
          split_k_is_for_few_tiles:
            require: split_k == 1 or tile.m <= 64
            because: splitting K makes more blocks, and a smaller tile does that for less
          deep_splits_are_rare:
            require: split_k < 16 or (tile == '64x64x64' and pad_m and pad_n and pad_k and not unaligned)
            because: a rare choice is built only in the instances that serve the most calls
        defaults:
          - when: not unaligned
            prefer: outputs >= 524288
            use: {tile: 128x256x64, stages: 3, warps: 8, warp_gemm: mma_16x8x16, split_k: 1}
          - when: not unaligned
            prefer: outputs >= 524288
            use: {tile: 128x128x64, stages: 4, warps: 8, warp_gemm: [mma_16x8x32, mma_i8_16x8x32], split_k: 1}
          # Four warps are faster, but spill where an operand is strided.
          - when: unaligned and (a_layout == 'col' or b_layout == 'row')
            prefer: outputs >= 524288 and alignment < 16
            use: {tile: 128x128x64, stages: 3, warps: 8, warp_gemm: mma_16x8x16, split_k: 1}
          - when: unaligned and a_layout == 'row' and b_layout == 'col'
            prefer: outputs >= 524288 and alignment < 16
            use: {tile: 128x128x64, stages: 3, warps: 4, warp_gemm: mma_16x8x16, split_k: 1}
          - use: {tile: 64x64x64, stages: 4, warps: 4, warp_gemm: [mma_16x8x16, mma_16x8x32, mma_i8_16x8x32], split_k: 1}
          - use: {tile: 128x128x32, stages: 2, warps: 4, warp_gemm: mfma_32x32x16_t, split_k: 1}
          - use: {tile: 128x128x64, stages: 2, warps: 4, warp_gemm: [mfma_f8_32x32x16_t, mfma_i8_32x32x32_t, mfma_i8_32x32x8x4_t], split_k: 1}
          - use: {tile: 128x128x32, stages: 2, warps: 8, warp_gemm: wmma_16x16x16_t, split_k: 1}
          - use: {tile: 128x128x64, stages: 2, warps: 8, warp_gemm: wmma_i8_16x16x16_t, split_k: 1}
        cost:
          let:
            splits: split_k
            # A small tile reads more from LDS for each product.
            efficiency: 0.7 / (1 + 16 / tile.m + 16 / tile.n)
