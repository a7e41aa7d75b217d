version: 1
operator: contraction
summary: Two chained contractions in one kernel, whose intermediate never reaches memory.
folder: contraction
host: [launch.cpp]
python: operator.py

arguments:
  dtype: {trait: dtype, doc: The element types.}
  dims: {type: int32, count: 5, doc: "How many dimensions G, M, N, K and O have, each 1 to 4."}
  g: {type: int64, count: 4, doc: "The lengths of G, the batch, outermost first."}
  m: {type: int64, count: 4, doc: The lengths of M.}
  n: {type: int64, count: 4, doc: "The lengths of N, which the second product sums over."}
  k: {type: int64, count: 4, doc: "The lengths of K, which the first product sums over."}
  o: {type: int64, count: 4, doc: The lengths of O.}
  a: {input: 12, doc: "[G…, M…, K…]; strides past its rank are not read."}
  b0: {input: 12, doc: "[G…, N…, K…]."}
  b1: {input: 12, doc: "[G…, O…, N…]."}
  c: {output: 12, doc: "[G…, M…, O…]."}

facts:
  g: {min: 1, size: true, tuned: false, doc: The product of G's lengths.}
  m: {min: 1, size: true, tuned: false, doc: The product of M's lengths.}
  row_tiles: {min: 1, size: true, doc: "g times m in tiles of 128 rows, which is how far the work spreads."}
  n: {min: 0, size: true, doc: The product of N's lengths.}
  k: {min: 0, size: true, doc: The product of K's lengths.}
  o: {min: 1, size: true, doc: The product of O's lengths.}
  aligned: {values: [0, 1], doc: "1 when every tensor's last group lies in aligned, contiguous runs of 16 bytes."}
  mappable: {values: [0, 1], doc: 1 when no stride is negative or past what a tensor map holds.}

traits:
  dtype:
    values:
      fp16: {a: fp16, b0: fp16, b1: fp16, gemm: fp16, acc: fp32, c: fp16}
      bf16: {a: bf16, b0: bf16, b1: bf16, gemm: bf16, acc: fp32, c: bf16}
  a_layout: &layout {values: [packed, general], serves: {general: [packed]}, label: {packed: "", general: ga}}
  b0_layout: {<<: *layout, label: {packed: "", general: gb0}}
  b1_layout: {<<: *layout, label: {packed: "", general: gb1}}
  c_layout: {<<: *layout, label: {packed: "", general: gc}}
  pad_m: {values: [false, true], guard: "pad_m or m % tile.m == 0", label: pm}
  pad_n: {values: [false, true], guard: "pad_n or n % tile.n == 0", label: pn}
  pad_k: {values: [false, true], guard: "pad_k or (k % tile.k == 0 and k >= 1)", label: pk}
  pad_o: {values: [false, true], guard: "pad_o or o % tile.o == 0", label: po}
  unaligned: {values: [false, true], guard: "unaligned or aligned == 1", label: any}

kernels:
  contraction:
    type: km::contraction::Kernel
    traits: [dtype, a_layout, b0_layout, b1_layout, c_layout, pad_m, pad_n, pad_k, pad_o, unaligned]
    choices:
      tile:
        values:
          64x32x64x64: {m: 64, n: 32, k: 64, o: 64}
          64x64x64x128: {m: 64, n: 64, k: 64, o: 128}
          128x32x128x128: {m: 128, n: 32, k: 128, o: 128}
          128x64x64x64: {m: 128, n: 64, k: 64, o: 64}
          128x64x128x128: {m: 128, n: 64, k: 128, o: 128}
          128x64x256x128: {m: 128, n: 64, k: 256, o: 128}
          128x128x64x64: {m: 128, n: 128, k: 64, o: 64}
          128x128x64x128: {m: 128, n: 128, k: 64, o: 128}
          128x128x128x64: {m: 128, n: 128, k: 128, o: 64}
          128x128x128x128: {m: 128, n: 128, k: 128, o: 128}
          256x64x64x64: {m: 256, n: 64, k: 64, o: 64}
          256x64x128x128: {m: 256, n: 64, k: 128, o: 128}
      stages: {values: [1, 2, 3, 4], label: "s{}"}
    let:
      all_packed: a_layout == 'packed' and b0_layout == 'packed' and b1_layout == 'packed' and c_layout == 'packed'
    rules:
      unaligned_is_a_fallback:
        require: not unaligned or (pad_m and pad_n and pad_k and pad_o)
        because: element-wise access only catches what vectors cannot, so it is built with every pad
      general_is_unaligned:
        require: unaligned or all_packed
        because: an instance that looks up addresses decides for each tensor, as it runs, whether vectors fit
    cost:
      let:
        cu_flops: 1e6 * target.matrix_tflops / target.compute_units  # in a microsecond
        blocks: g * ceil(m / tile.m) * ceil(o / tile.o)
        waves: ceil(blocks / (compute_units * occupancy))
        steps: ceil(n / tile.n)
        depth: ceil(k / tile.k) * tile.k
        steps_of_a_cu: ceil(blocks / compute_units) * steps
      parts:
        start: 4
        products: steps_of_a_cu * 2 * tile.m * tile.n * (depth + tile.o) / (cu_flops * efficiency)
        loads: steps_of_a_cu * 2 * (tile.n * (depth + tile.o) + reloaded_rows * depth) / (3e4 if unaligned else 2e5)
        waits: waves * steps * 0.1
        tiles: waves * 1.5
        memory: 2 * g * (m + n) * (k + o) / (1e3 * target.memory_gbps)
    pipelines:
      wgmma:
        header: wgmma.h
        needs: [wgmma, tma]
        # TMA needs packed, aligned tensors and checks bounds at no cost, so only the padded instances are built.
        takes: {dtype: all, pad_m: true, pad_n: true, pad_k: true, pad_o: true}
        choices:
          cluster: {values: [1, 2], label: "c{}"}
        guards:
          tensor_maps: mappable == 1 and n >= 1 and k >= 1
          one_step_along_k: k <= tile.k
        rules:
          types:
            require: dtype.a == dtype.gemm and dtype.b0 == dtype.gemm and dtype.b1 == dtype.gemm and dtype.c in ['fp16', 'bf16']
            because: TMA copies elements as they are, and the result is written in 16-bit elements
          tile:
            require: tile.m == 128 and tile.n >= 64 and stages >= 2
            because: two warpgroups take 64 rows each, and hold one stage while another is loaded
          fits_lds:
            require: 2 * tile.m * (tile.k + 128) + 2 * stages * tile.n * (tile.k + tile.o) + 1024 <= target.lds_bytes
            because: A, the stages and the result's slabs must fit in shared memory
        defaults:
          - use: {tile: [128x128x64x64, 128x128x128x64], stages: 3, cluster: 1}
          - use: {tile: [128x128x64x128, 128x128x128x128, 128x64x256x128], stages: 2, cluster: 1}
        cost:
          let:
            blocks: g * ceil(m / (tile.m * cluster)) * cluster * ceil(o / tile.o)
            waves: ceil(blocks / compute_units)
            efficiency: 0.9
            reloaded_rows: 0

      portable:
        header: portable.h
        label: ""
        takes: {dtype: all, a_layout: all, b0_layout: all, b1_layout: all, c_layout: all,
                pad_m: all, pad_n: all, pad_k: all, pad_o: all, unaligned: all}
        choices:
          warps: {values: [4, 8], label: "w{}"}
          warp_gemm:
            from: warp_gemms
            a: dtype.gemm
            b: dtype.gemm
            where: name in ['mfma_32x32x8_t', 'mfma_32x32x16_sb_t', 'mfma_16x16x16_t', 'mfma_native_32x32x16_sb_t',
                            'wmma_16x16x16_t', 'mma_16x8x16']
          a_in:
            values: [registers, lds, streamed]
            guard: a_in == 'streamed' or k <= tile.k
            label: {registers: "", lds: alds}
        let:
          a_bytes: 2 * tile.m * (tile.k + 8)
          stage_bytes: 2 * tile.n * (tile.k + 8) + 2 * tile.o * (tile.n + 8) + (a_bytes if a_in == 'streamed' else 16)
          handover_bytes: 2 * tile.m * (tile.n + 8) if target.repeated_operands else 0
          loop_bytes: stages * stage_bytes + handover_bytes + (a_bytes if a_in == 'lds' else 0) + 32
          lds: max(max(loop_bytes, a_bytes), 2 * tile.m * (tile.o + 8))
          a_registers: tile.k if target.repeated_operands else tile.k // 2
          accumulators: tile.m * (tile.o + (a_registers if a_in == 'registers' else tile.n)) // (warps * target.wave_size)
        rules:
          warp_rows:
            require: tile.m % (warps * warp_gemm.m) == 0 and tile.n >= warp_gemm.n
            because: each warp takes whole warp GEMM rows
          fits_registers:
            require: accumulators <= 192
            because: the accumulators, and A where it is kept there, must fit in registers
          stages_need_async_copies:
            require: (stages > 1) == target.async_copy
            because: without asynchronous copies the next tile waits in registers, not in a stage
          fits_lds:
            require: lds <= target.lds_bytes
            because: the stages must fit in LDS
          tile:
            require: tile.n <= 64 and tile.k <= 128 and stages <= 3
            because: a longer step or a deeper ring leaves no room for a second block
        defaults:
          - when: not unaligned
            prefer: o <= 64
            use: {tile: 128x64x64x64, stages: 3, warps: 4, warp_gemm: mma_16x8x16, a_in: registers}
          # The longer step along N is faster, but spills on the GPUs without wgmma, or where O is padded.
          - when: not unaligned and target.wgmma and not pad_o
            use: {tile: 128x64x128x128, stages: 2, warps: 4, warp_gemm: mma_16x8x16, a_in: lds}
          - when: not unaligned and (not target.wgmma or pad_o)
            use: {tile: 128x32x128x128, stages: 3, warps: 4, warp_gemm: mma_16x8x16, a_in: lds}
          - when: unaligned and all_packed
            prefer: m >= 256 and o <= 64 and aligned == 0
            use: {tile: 256x64x64x64, stages: 2, warps: 8, warp_gemm: mma_16x8x16, a_in: lds}
          - when: unaligned and all_packed
            prefer: m >= 256 and aligned == 0
            use: {tile: 256x64x128x128, stages: 2, warps: 8, warp_gemm: mma_16x8x16, a_in: lds}
          - use: {tile: 64x64x64x128, stages: 2, warps: 4, warp_gemm: mma_16x8x16, a_in: streamed}
          - when: not unaligned
            prefer: o <= 64
            use: {tile: 128x64x64x64, stages: 1, warps: 4, warp_gemm: mfma_native_32x32x16_sb_t, a_in: registers}
          - when: not unaligned
            use: {tile: 128x32x128x128, stages: 1, warps: 4, warp_gemm: mfma_native_32x32x16_sb_t, a_in: registers}
          - when: not unaligned and not target.deep_products
            prefer: o <= 64
            use: {tile: 128x64x64x64, stages: 1, warps: 4, warp_gemm: mfma_32x32x16_sb_t, a_in: registers}
          - when: not unaligned and not target.deep_products
            use: {tile: 128x32x128x128, stages: 1, warps: 4, warp_gemm: mfma_32x32x16_sb_t, a_in: registers}
          - use: {tile: 64x64x64x128, stages: 1, warps: 4, warp_gemm: mfma_16x16x16_t, a_in: streamed}
          - when: not unaligned
            use: {tile: 64x32x64x64, stages: 1, warps: 4, warp_gemm: wmma_16x16x16_t, a_in: registers}
          - use: {tile: 64x32x64x64, stages: 1, warps: 4, warp_gemm: wmma_16x16x16_t, a_in: streamed}
        cost:
          let:
            efficiency: 0.6 / (1 + 32 / tile.m)
            reloaded_rows: tile.m if a_in == 'streamed' else 0
