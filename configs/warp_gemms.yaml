# A warp GEMM is one matrix instruction plus adapters. A target has an entry, for a pair of operand
# types, when it has the instruction for that pair. `label` is the entry's part of an instance's name.
version: 1
instructions:
  mfma_32x32x8: {m: 32, n: 32, k: 8}
  mfma_16x16x16: {m: 16, n: 16, k: 16}
  mfma_4x4x4: {m: 4, n: 4, k: 4}
  mfma_32x32x16_f8: {m: 32, n: 32, k: 16}
  mfma_32x32x16: {m: 32, n: 32, k: 16}
  mfma_16x16x32: {m: 16, n: 16, k: 32}
  mfma_32x32x64_f8: {m: 32, n: 32, k: 64}
  mfma_32x32x8_i8: {m: 32, n: 32, k: 8}
  mfma_32x32x16_i8: {m: 32, n: 32, k: 16}
  mfma_32x32x32_i8: {m: 32, n: 32, k: 32}
  wmma_16x16x16_i8: {m: 16, n: 16, k: 16}
  mma_16x8x32_i8: {m: 16, n: 8, k: 32}
  wmma_16x16x16: {m: 16, n: 16, k: 16}
  mma_16x8x16: {m: 16, n: 8, k: 16}
  mma_16x8x32: {m: 16, n: 8, k: 32}
warp_gemms:
  mfma_32x32x8: {label: m32k8, instruction: mfma_32x32x8}
  mfma_32x32x8_t: {label: m32k8t, instruction: mfma_32x32x8, transposed_c: true}
  mfma_32x32x8_sa: {label: m32k8sa, instruction: mfma_32x32x8, swizzle_a: 2}
  mfma_16x16x16: {label: m16k16, instruction: mfma_16x16x16}
  mfma_16x16x16_t: {label: m16k16t, instruction: mfma_16x16x16, transposed_c: true}
  mfma_32x32x16: {label: m32k16, instruction: mfma_32x32x8, iterate_k: 2}
  mfma_32x32x16_t: {label: m32k16t, instruction: mfma_32x32x8, iterate_k: 2, transposed_c: true}
  mfma_32x32x16_sa: {label: m32k16sa, instruction: mfma_32x32x8, iterate_k: 2, swizzle_a: 2}
  mfma_32x32x16_sb_t: {label: m32k16sbt, instruction: mfma_32x32x8, iterate_k: 2, transposed_c: true, swizzle_b: 2}
  mfma_16x16x32: {label: m16k32, instruction: mfma_16x16x16, iterate_k: 2}
  mfma_16x16x32_t: {label: m16k32t, instruction: mfma_16x16x16, iterate_k: 2, transposed_c: true}
  mfma_4x64x16: {label: m4n64, instruction: mfma_4x4x4, iterate_k: 4, blocks_n: 16}
  mfma_64x4x16: {label: m64n4, instruction: mfma_4x4x4, iterate_k: 4, blocks_m: 16}

  mfma_f8_32x32x16: {label: f32k16, instruction: mfma_32x32x16_f8}
  mfma_f8_32x32x16_t: {label: f32k16t, instruction: mfma_32x32x16_f8, transposed_c: true}
  mfma_f8_32x32x16_sb_t:
    {label: f32k16sbt, instruction: mfma_32x32x16_f8, transposed_c: true, swizzle_b: 2, operands: [fp8]}
  mfma_f8_32x32x32_t: {label: f32k32t, instruction: mfma_32x32x16_f8, iterate_k: 2, transposed_c: true}
  mfma_native_f8_32x32x64_t: {label: nf32k64t, instruction: mfma_32x32x64_f8, transposed_c: true}

  mfma_i8_32x32x8x4_t: {label: i32k8x4t, instruction: mfma_32x32x8_i8, iterate_k: 4, transposed_c: true}
  mfma_i8_32x32x32_t: {label: i32k32t, instruction: mfma_32x32x16_i8, iterate_k: 2, transposed_c: true}
  mfma_native_i8_32x32x32_t: {label: ni32k32t, instruction: mfma_32x32x32_i8, transposed_c: true}

  mfma_native_32x32x16: {label: n32k16, instruction: mfma_32x32x16}
  mfma_native_32x32x16_sb_t: {label: n32k16sbt, instruction: mfma_32x32x16, transposed_c: true, swizzle_b: 2}
  mfma_native_16x16x32: {label: n16k32, instruction: mfma_16x16x32}
  mfma_native_16x16x32_t: {label: n16k32t, instruction: mfma_16x16x32, transposed_c: true}

  wmma_16x16x16: {label: wmma, instruction: wmma_16x16x16}
  wmma_16x16x16_t: {label: wmmat, instruction: wmma_16x16x16, transposed_c: true}
  wmma_i8_16x16x16_t: {label: wmmait, instruction: wmma_16x16x16_i8, transposed_c: true}

  mma_16x8x16: {label: mma, instruction: mma_16x8x16}
  mma_16x8x32: {label: mmak32, instruction: mma_16x8x32}
  mma_i8_16x8x32: {label: mmai, instruction: mma_16x8x32_i8}
