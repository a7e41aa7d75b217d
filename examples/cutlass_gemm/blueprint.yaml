version: 1
operator: cutlass_gemm
summary: c = a·bᵀ from fp16 to fp32, by CUTLASS's own device-level GEMM.
host: [launch.cpp]
python: binding.py

arguments:
  m: {type: int32}
  n: {type: int32}
  k: {type: int32}
  a: {input: 2, doc: "fp16 [m, k], with contiguous rows."}
  b: {input: 2, doc: "fp16 [n, k], with contiguous rows."}
  c: {output: 2, doc: "fp32 [m, n], with contiguous rows."}

facts:
  m: {min: 1, size: true}
  n: {min: 1, size: true}
  k: {min: 1, size: true}

kernels:
  cutlass_gemm:
    host_function:
      template: gemm.cu.j2
      include_dirs: ["python:cutlass_library/source/include"]
      flags: [--expt-relaxed-constexpr, -DNDEBUG]
    choices:
      tile:
        values:
          128x256: {m: 128, n: 256, k: 64, warp_m: 64, warp_n: 64, stages: 3}
          128x128: {m: 128, n: 128, k: 32, warp_m: 64, warp_n: 64, stages: 4}
          64x64: {m: 64, n: 64, k: 64, warp_m: 32, warp_n: 32, stages: 4}
      vector: {values: [8, 2], label: "v{}"}
      split_k: {values: [1, 4], label: "k{}"}
    rules:
      needs_nvidia:
        require: target.vendor == 'nvidia' and not target.emulated
        because: CUTLASS is for NVIDIA GPUs
      one_small_tile_does_the_rest:
        require: (vector == 8 and split_k == 1) or (tile == '64x64' and (vector == 8 or split_k == 1))
        because: short vectors are a fallback, and a split pays only where tiles are few
    defaults:
      - use: {tile: 128x128, vector: 8, split_k: 1}
      - use: {tile: 64x64, vector: 2, split_k: 1}
