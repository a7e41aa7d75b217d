version: 1
operator: fmha_bwd
extends: parts/attention.yaml
summary: Flash attention backward.
folder: attention
host: [backward.cpp]
python: backward.py

arguments:
  o: {input: 4, doc: The forward's output.}
  lse: {input: 3, doc: The forward's lse.}
  d_o: {input: 4, doc: The gradient of o.}
  dq: {output: 4, doc: Shaped as q.}
  dk: {output: 4, doc: Shaped as k.}
  dv: {output: 4, doc: Shaped as v.}
  dbias: {output: 4, doc: "[batch, heads_q, seqlen_q, seqlen_k]; may be null."}
  deterministic: {type: bool, doc: Whether the gradients must be bit-identical from run to run.}
  bias_fp32: {type: bool, since: 2, doc: "Whether bias and dbias are float32, whatever the dtype."}
  softcap: {type: float, since: 2, doc: "Scores become softcap·tanh(score / softcap), before a bias or a mask; 0 for none."}
  sinks: {input: 1, since: 2, doc: "float32 [heads_q], one more score in each row's softmax; may be null."}
  chunk: {type: int64, since: 2, doc: "A query sees only the keys in its own chunk of this many; 0 for none."}
  cache_leftpad: {input: 0, since: 2, doc: "int32 [batch], the keys at the start of each sequence that are padding; may be null."}
  dsinks: {output: 1, since: 2, doc: "float32 [heads_q], the gradient of sinks; may be null."}

traits:
  dtype:
    values:
      fp16: {d: fp32, d_o: fp16, dq: fp16, dk: fp16, dv: fp16, dbias: fp16}
      bf16: {d: fp32, d_o: bf16, dq: bf16, dk: bf16, dv: bf16, dbias: bf16}
  bias_grad: {values: [false, true], serves: {true: [false]}, label: db}
  dropout:
    values: [none, on, stored]
    serves: {on: [none], stored: [none, on]}
    label: {none: "", on: drop, stored: rand}
  deterministic: {values: [false, true], serves: {true: [false]}, label: det}
  pad_seqlen_q: {values: [false, true], guard: "pad_seqlen_q or seqlen_q % rows == 0", label: pq}
  pad_seqlen_k: {label: pk}
  pad_hdim_q: {values: [false, true], guard: "pad_hdim_q or (hdim_q == hdim and alignment % 16 == 0)", label: pd}
  pad_hdim_v: {values: [false, true], guard: "pad_hdim_v or (hdim_v == (128 if hdim == 192 else hdim) and alignment % 16 == 0)", label: pv}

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
      whole_teams:
        require: 256 % hdim == 0
        because: a power of two of threads takes a row
      whole_waves:
        require: block_size % target.wave_size == 0
        because: the block size must be a multiple of the target's wave size
      group_needs_seqlen_pad:
        require: mode == 'batch' or pad_seqlen_q
        because: group mode's lengths live on the device, so no guard can check them
    defaults: &row_kernel_defaults
      - use: {block_size: 256, blocks_per_cu: 2}

  fmha_bwd_dq_dk_dv:
    type: km::fmha_bwd::Kernel
    traits: [dtype, hdim, mode, mask, bias, bias_grad, dropout, deterministic,
             pad_seqlen_q, pad_seqlen_k, pad_hdim_q, pad_hdim_v, unaligned, softcap]
    choices:
      tile:
        values:
          16x32: {m: 16, n: 32}
          32x64: {m: 32, n: 64}
          64x64: {m: 64, n: 64}
          64x128: {m: 64, n: 128}
          128x128: {m: 128, n: 128}
    let:
      rows: tile.m
      # How wide the tiles are.
      key_cols: 128 if hdim == 96 else 256 if hdim == 192 else hdim
      value_cols: 128 if hdim in [96, 192] else hdim
    guards:
      narrow_values: hdim != 192 or hdim_v <= 128
    rules:
      bias_grad_needs_bias: *bias_grad_needs_bias
      no_cap_at_192:
        require: hdim != 192 or not softcap
        because: the cap's derivatives would not fit in the registers; head dim 256 serves these calls
    cost:
      let:
        cu_flops: 1e6 * target.matrix_tflops / target.compute_units  # in a microsecond
        blocks: batch_heads * ceil(seqlen_k / tile.n)
        slots: compute_units
        waves: ceil(blocks / slots)
        steps: ceil(seqlen_q / tile.m)
        mean_steps: min(steps, (max(2 * seqlen_q - seqlen_k, seqlen_q) + tile.n) / (2 * tile.m))
        # Under a mask the long blocks start first, and the short ones fill the last wave.
        steps_of_a_cu: max(steps, blocks / compute_units * mean_steps) if mask else ceil(blocks / compute_units) * steps
        efficiency: 0.8
      parts:
        start: 12
        products: steps_of_a_cu * 2 * tile.m * tile.n * (3 * key_cols + 2 * value_cols + 64) / (cu_flops * efficiency)
        waits: steps_of_a_cu * 0.3
        tiles: waves * 3
        memory: batch_heads * (3 * seqlen_q + seqlen_k) * 8 * hdim / (1e3 * target.memory_gbps)
    pipelines:
      wgmma:
        header: backward/wgmma.h
        needs: [wgmma, tma]
        # TMA checks bounds at no cost, so few pad combinations are built.
        takes: {dtype: all, hdim: [64, 96, 128, 192, 256], mode: all, mask: all, bias: all, dropout: [none, on],
                deterministic: all, pad_seqlen_q: true, pad_seqlen_k: true, pad_hdim_q: all, pad_hdim_v: all, softcap: all}
        choices:
          stages: {values: [2, 3], label: "s{}"}
        let:
          wide: 128 if hdim == 96 else hdim
          row_bytes: 2 * wide + 2 * (128 if hdim == 192 else wide)
          stage_bytes: tile.m * (row_bytes + 8 + (2 * tile.n if bias == 'elementwise' else 0))
          handover_bytes: (8 if hdim == 256 else 4) * tile.m * tile.n
        guards:
          tensor_maps: mappable == 1 and seqlen_q >= 1 and seqlen_k >= 1
          bias_map: bias != 'elementwise' or mappable_bias == 1
        rules:
          staged_bias:
            require: bias != 'elementwise' or (mode == 'batch' and hdim <= 128 and 128 % tile.n == 0 and dtype.bias == dtype.gemm)
            because: TMA stages the bias as it is, from a column that is a multiple of 8, beside tiles that leave room
          pads:
            require: pad_hdim_q == pad_hdim_v
            because: TMA checks bounds at no cost, so fewer pad combinations are built
          converts_nothing:
            require: >-
              dtype.q == dtype.gemm and dtype.k == dtype.gemm and dtype.v == dtype.gemm
              and dtype.d_o == dtype.gemm and dtype.dk == dtype.gemm and dtype.dv == dtype.gemm
            because: TMA copies elements as they are
          dropout_marks:
            require: hdim != 192 or dropout == 'none'
            because: at head dim 192 the weights wait rounded, which would lose dropout's marks
          tile:
            require: tile == '64x64' if hdim == 256 else tile == '64x128' or (tile == '128x128' and hdim == 64)
            because: each of two warpgroups holds the gradients of 64 keys, or at head dim 256 one of them
          fits_lds:
            require: row_bytes * tile.n + stages * stage_bytes + handover_bytes + 2048 <= target.lds_bytes
            because: the keys, the stages and what the warpgroups hand over must fit in shared memory
        defaults:
          - when: hdim == 64 and bias == 'none' and dropout == 'none' and not softcap
            use: {tile: 128x128, stages: 2}
          - when: hdim in [96, 128, 192] or bias != 'none' or dropout != 'none' or softcap
            use: {tile: 64x128, stages: 2}
          - {when: hdim == 256, use: {tile: 64x64, stages: 2}}

      resident:
        header: backward/resident.h
        needs: [unified_registers]
        # Buffers check bounds at no cost, so few pad combinations are built.
        takes: {dtype: all, hdim: [64, 96, 128], mode: all, mask: all, bias: [none, alibi], deterministic: all,
                pad_seqlen_q: true, pad_seqlen_k: true, pad_hdim_q: all, pad_hdim_v: all, softcap: all}
        choices:
          tile: {values: {32x128: {m: 32, n: 128}, 64x128: {m: 64, n: 128}}}
          warp_gemm:
            from: warp_gemms
            a: dtype.gemm
            b: dtype.gemm
            where: name in ['mfma_32x32x16_sb_t', 'mfma_native_32x32x16_sb_t']
        guards:
          buffers: near_rows == 1
        rules:
          pads:
            require: pad_hdim_q == pad_hdim_v and (pad_hdim_q or hdim == key_cols)
            because: buffers check bounds at no cost, so fewer pad combinations are built
          converts_nothing:
            require: dtype.q == dtype.gemm and dtype.k == dtype.gemm and dtype.v == dtype.gemm and dtype.d_o == dtype.gemm
            because: buffer loads copy elements as they are
          tile:
            require: tile.n == 128 and tile.m * key_cols == 4096
            because: each of four waves takes 32 keys, and 32 queries of dQ
        defaults:
          - {when: "hdim == 64 and target.deep_products", use: {tile: 64x128, warp_gemm: mfma_native_32x32x16_sb_t}}
          - {when: "hdim > 64 and target.deep_products", use: {tile: 32x128, warp_gemm: mfma_native_32x32x16_sb_t}}
          - {when: "hdim == 64 and not target.deep_products", use: {tile: 64x128, warp_gemm: mfma_32x32x16_sb_t}}
          - {when: "hdim > 64 and not target.deep_products", use: {tile: 32x128, warp_gemm: mfma_32x32x16_sb_t}}

      portable:
        header: backward/portable.h
        label: ""
        takes: {dtype: all, hdim: all, mode: all, mask: all, bias: all, bias_grad: all, dropout: all, deterministic: all,
                pad_seqlen_q: all, pad_seqlen_k: all, pad_hdim_q: all, pad_hdim_v: all, unaligned: all, softcap: all}
        choices:
          warps: {values: [4, 8], label: "w{}"}
          warp_gemm_s: &backward_warp_gemms
            from: warp_gemms
            a: dtype.gemm
            b: dtype.gemm
            where: name in ['mfma_16x16x16_t', 'mfma_native_16x16x32_t', 'wmma_16x16x16_t', 'mma_16x8x16']
          warp_gemm_dp: &long_warp_gemms
            <<: *backward_warp_gemms
            where: name in ['mfma_16x16x16_t', 'mfma_16x16x32_t', 'mfma_native_16x16x32_t', 'wmma_16x16x16_t', 'mma_16x8x16']
            usually: warp_gemm_s
            label: "p{}"
          warp_gemm_dv: &gradient_warp_gemms
            <<: *backward_warp_gemms
            where: name in ['mfma_16x16x16_t', 'mfma_32x32x8_t', 'mfma_native_16x16x32_t', 'wmma_16x16x16_t', 'mma_16x8x16']
            usually: warp_gemm_s
            label: "v{}"
          warp_gemm_dk: {<<: *gradient_warp_gemms, usually: warp_gemm_dv, label: "k{}"}
          warp_gemm_dq: {<<: *long_warp_gemms, label: "q{}"}
          blocks_per_cu: {values: [1, 2], label: "o{}"}
        let:
          lds: 2 * (tile.m + tile.n) * (key_cols + value_cols + 16) + 4 * tile.m * (tile.n + 8) + 16
          spills_with_128_keys: hdim == 128 and mode == 'group' and bias == 'elementwise' and softcap and not target.wgmma
          accumulators: tile.n * (2 * tile.m + hdim + min(hdim, value_cols)) // (warps * target.wave_size)
        rules:
          odd_hdims_have_every_pad:
            require: hdim == key_cols or (pad_seqlen_q and pad_seqlen_k and pad_hdim_q and pad_hdim_v and not unaligned)
            because: head dims 96 and 192 are built only in the aligned instances that serve the most calls
          native_throughout:
            require: >-
              (warp_gemm_s == warp_gemm_dp == warp_gemm_dv == warp_gemm_dk == warp_gemm_dq and tile.m >= 32)
              or 'mfma_native_16x16x32_t' not in [warp_gemm_s, warp_gemm_dp, warp_gemm_dv, warp_gemm_dk, warp_gemm_dq]
            because: gfx950's own instruction is twice as fast, so no product gains by another; it sums 32 queries at once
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
        defaults:
          - when: target.deep_products
            use: {tile: 32x64, warps: 4, warp_gemm_s: mfma_native_16x16x32_t, blocks_per_cu: 1}
          - when: target.matrix_unit == 'mfma' and hdim <= 128 and not target.deep_products
            use: {tile: 32x64, warps: 4, warp_gemm_s: mfma_16x16x16_t, blocks_per_cu: 1}
          - when: target.matrix_unit == 'mfma' and hdim > 128 and not target.deep_products
            use: {tile: 16x32, warps: 4, warp_gemm_s: mfma_16x16x16_t, blocks_per_cu: 1}
          - when: target.matrix_unit == 'wmma' and hdim <= 128
            use: {tile: 32x64, warps: 8, warp_gemm_s: wmma_16x16x16_t, blocks_per_cu: 1}
          - when: target.matrix_unit == 'wmma' and hdim > 128
            use: {tile: 16x32, warps: 8, warp_gemm_s: wmma_16x16x16_t, blocks_per_cu: 1}
          - when: target.matrix_unit == 'mma' and hdim <= 128 and not spills_with_128_keys
            use: {tile: 64x128, warps: 8, warp_gemm_s: mma_16x8x16, blocks_per_cu: 1}
          - when: target.matrix_unit == 'mma' and (hdim > 128 or spills_with_128_keys)
            use: {tile: 64x64, warps: 8, warp_gemm_s: mma_16x8x16, blocks_per_cu: 1}
          - when: target.matrix_unit == 'mma' and target.lds_bytes < 131072 and hdim == 128
            use: {tile: 64x64, warps: 8, warp_gemm_s: mma_16x8x16, blocks_per_cu: 1}
          - when: target.matrix_unit == 'mma' and target.lds_bytes < 131072 and hdim == 256
            use: {tile: 16x32, warps: 8, warp_gemm_s: mma_16x8x16, blocks_per_cu: 1}
        cost:
          let: {efficiency: 0.4, slots: compute_units * occupancy}

  fmha_bwd_convert_dq:
    header: backward/convert_dq.h
    type: km::fmha_bwd::ConvertDqKernel
    traits: [dtype, hdim, mode, deterministic, pad_seqlen_q, pad_hdim_q]
    choices: *row_kernel_choices
    let: *row_kernel_rows
    rules: *row_kernel_rules
    defaults: *row_kernel_defaults
