version: 1
operator: add_rmsnorm2d_rdquant
summary: Residual add, RMS norm and row-wise dynamic quantisation in one kernel.
folder: norm
host: [launch.cpp]
python: operator.py

arguments:
  dtype: {trait: dtype, doc: The element types.}
  quant: {trait: quant, doc: The type of qy.}
  m: {type: int64, doc: Rows.}
  n: {type: int64, doc: Row width.}
  a: {input: 2, doc: "[m, n]."}
  b: {input: 2, doc: "[m, n]."}
  gamma: {input: 1, doc: "[n]."}
  qy: {output: 2, doc: "[m, n], the quantised result."}
  yscale: {output: 1, doc: "[m], each row's scale."}
  x: {output: 2, doc: "[m, n], receives a + b; may be null."}
  eps: {type: float, doc: Added to the mean square.}

facts:
  m: {min: 1, size: true, doc: Rows.}
  n: {min: 1, size: true, doc: Row width.}
  alignment: {values: [1, 2, 4, 8], doc: "Elements that every row's address and width are a multiple of; 1 unless rows are contiguous."}

traits:
  dtype:
    values:
      fp16: {a: fp16, b: fp16, gamma: fp16, compute: fp32, x: fp16, scale: fp32, qy: quant}
      bf16: {a: bf16, b: bf16, gamma: bf16, compute: fp32, x: bf16, scale: fp32, qy: quant}
  quant: [int8, fp8]
  save_x: {values: [false, true], serves: {true: [false]}, label: savex}
  pad_n: {values: [false, true], guard: "pad_n or n % width == 0", label: pn}
  passes: {values: [one, three], guard: "passes == 'three' or n <= width", label: "{}pass"}

kernels:
  add_rmsnorm2d_rdquant:
    header: kernel.h
    type: km::add_rmsnorm2d_rdquant::Kernel
    traits: [dtype, quant, save_x, pad_n, passes]
    choices:
      threads_per_row: {values: [16, 64, 128, 256, 512], label: "t{}"}
      rows_per_block: {values: [1, 2, 4, 16], label: "r{}"}
      vector: {values: [8, 1], guard: "alignment % vector == 0", label: "v{}"}
      repeats: {values: [1, 2, 3, 4, 5], label: "x{}"}
    let:
      width: threads_per_row * vector * repeats
      threads: threads_per_row * rows_per_block
    rules:
      block_size:
        require: threads == 256 or (rows_per_block == 1 and threads >= 128)
        because: a block has 256 threads, or one row of at least 128
      scalar_is_a_fallback:
        require: vector == 8 or (pad_n and repeats == 4)
        because: element-wise access only catches what vectors cannot, so it is built padded, in one depth
      three_pass_is_for_wide_rows:
        require: passes == 'one' or (threads_per_row >= 256 and repeats in [2, 4])
        because: a row that a small block could stream fits its registers, where one pass is faster
    cost:
      let:
        blocks: ceil(m / rows_per_block)
        waves: ceil(blocks / (compute_units * occupancy))
        trips: ceil(n / width) * (1.5 if passes == 'three' else 1)  # later passes find the row in the cache
        moving: m * n * 7 / (1e3 * target.memory_gbps)
        bytes_in_flight: min(m, compute_units * occupancy) * 4 * n
      parts:
        start: 5
        lanes: ceil(blocks / compute_units) * trips * threads * repeats * 2.5e-4
        waits: 0.3 * max(0, 2 * waves * trips - moving)  # what memory's own time does not hide
        memory: moving
        # Past about 10 MB, rows have left the L2 cache when they are read again.
        rereads: moving * max(0, 2e-8 * bytes_in_flight - 0.2) if passes == 'three' else 0
    defaults:
      - {when: "passes == 'one'", use: {threads_per_row: 16, rows_per_block: 16, vector: 8, repeats: 1}}
      - {when: "passes == 'one'", use: {threads_per_row: 16, rows_per_block: 16, vector: 8, repeats: 4}}
      - {when: "passes == 'one'", use: {threads_per_row: 64, rows_per_block: 4, vector: 8, repeats: 2}}
      - {when: "passes == 'one'", use: {threads_per_row: 128, rows_per_block: 2, vector: 8, repeats: 2}}
      - {when: "passes == 'one'", use: {threads_per_row: 256, rows_per_block: 1, vector: 8, repeats: 2}}
      - {when: "passes == 'one'", use: {threads_per_row: 128, rows_per_block: 1, vector: 8, repeats: 5}}
      - {when: "passes == 'one'", use: {threads_per_row: 256, rows_per_block: 1, vector: 8, repeats: 4}}
      # These are built only padded, which serves the most calls.
      - {when: "passes == 'one' and pad_n", use: {threads_per_row: 128, rows_per_block: 1, vector: 8, repeats: [1, 3]}}
      - {when: "passes == 'one' and pad_n", use: {threads_per_row: [256, 512], rows_per_block: 1, vector: 8, repeats: 3}}
      - {when: "passes == 'one' and pad_n", use: {threads_per_row: 512, rows_per_block: 1, vector: 8, repeats: 4}}
      - {when: "passes == 'one' and pad_n and target.wgmma", use: {threads_per_row: [256, 512], rows_per_block: 1, vector: 8, repeats: 5}}
      - {when: "passes == 'three'", use: {threads_per_row: 512, rows_per_block: 1, vector: 8, repeats: 2}}
      - {when: "passes == 'one'", prefer: alignment < 8, use: {threads_per_row: 64, rows_per_block: 4, vector: 1, repeats: 4}}
      - {when: "passes == 'three'", prefer: alignment < 8, use: {threads_per_row: 256, rows_per_block: 1, vector: 1, repeats: 4}}
