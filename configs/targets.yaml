# What code can be built for. Every target also has an emulator, named emu-<target>.
# The limits are those of ROCm's GPU specifications, LLVM's AMDGPU back end and CUDA's architecture traits.
# `compute_units` and the two peak rates are those of the device named beside them. Only costs read them.
# A target that is `like` an earlier one has its keys, but for those that it gives.
# `instructions` maps a matrix instruction to its mnemonic for each operand type it takes.
# `pipelines` is what version 1 blueprints may test in place of a feature.
version: 1

# A pipeline asks for one with `needs: [tma]`, a rule with `target.tma`, and C++ with KM_HAS_TMA.
features:
  async_copy: {doc: Copies from memory to LDS run beside other work (cp.async).}
  matrix_load: {doc: One instruction loads and can transpose a matrix operand from LDS (ldmatrix).}
  wgmma: {doc: Four warps multiply matrices in LDS asynchronously., emulated: false}
  tma: {doc: A copy engine moves whole boxes of a tensor., emulated: false}
  dependent_launch: {doc: A kernel can start before the one that it follows has ended.}
  vector_atomics: {doc: One atomic instruction adds several floats.}
  bf16_convert: {doc: One instruction rounds floats to bf16.}
  fp8_convert: {doc: One instruction rounds floats to fp8 or bf8.}
  unified_registers: {doc: "A lane can have 512 registers, and MFMA instructions take any of them."}
  repeated_operands: {doc: Both halves of a wave must hold the same matrix operands.}
  transposing_read: {doc: A read from LDS can transpose two-byte elements (ds_read_b64_tr_b16).}
  wide_lds: {doc: "LDS has 64 banks, not 32."}
  deep_products: {doc: "There are matrix instructions of twice the depth, which take no longer."}
  eight_dies: {doc: "Blocks go in turn to eight dies, each with an L2 cache of its own."}
  flushing_products: {doc: The matrix unit takes subnormal numbers for zero.}
  slow_products: {doc: "A 16 x 16 or 32 x 32 matrix instruction takes twice the cycles that it does on gfx942."}
  short_bf16_products: {doc: "The bf16 matrix instructions have half the depth, so each product takes two."}
  software_products: {doc: There is no matrix unit. Plain FMAs compute what RDNA 4's WMMA would.}

targets:
  gfx90a:
    vendor: amd
    family: cdna2
    compute_units: 104  # MI210
    matrix_tflops: 181
    memory_gbps: 1638
    suffixes: [sramecc, xnack]
    matrix_unit: mfma
    wave_size: 64
    lds_bytes: 65536
    lds_bytes_per_cu: 65536
    registers_per_cu: 131072
    waves_per_cu: 32
    fp8: ocp
    features: [flushing_products, slow_products, unified_registers]
    instructions:
      mfma_32x32x8: {fp16: v_mfma_f32_32x32x8f16, bf16: v_mfma_f32_32x32x8bf16_1k}
      mfma_16x16x16: {fp16: v_mfma_f32_16x16x16f16, bf16: v_mfma_f32_16x16x16bf16_1k}
      mfma_4x4x4: {fp16: v_mfma_f32_4x4x4f16, bf16: v_mfma_f32_4x4x4bf16_1k}
      mfma_32x32x8_i8: {int8: v_mfma_i32_32x32x8i8}
  gfx942:
    vendor: amd
    family: cdna3
    compute_units: 304  # MI300X
    matrix_tflops: 1307
    memory_gbps: 5300
    suffixes: [sramecc, xnack]
    matrix_unit: mfma
    wave_size: 64
    lds_bytes: 65536
    lds_bytes_per_cu: 65536
    registers_per_cu: 131072
    waves_per_cu: 32
    fp8: fnuz
    features: [fp8_convert, unified_registers, eight_dies]
    pipelines: [pingpong]
    instructions: &cdna3
      mfma_32x32x8: {fp16: v_mfma_f32_32x32x8_f16, bf16: v_mfma_f32_32x32x8_bf16}
      mfma_16x16x16: {fp16: v_mfma_f32_16x16x16_f16, bf16: v_mfma_f32_16x16x16_bf16}
      mfma_4x4x4: {fp16: v_mfma_f32_4x4x4_16b_f16, bf16: v_mfma_f32_4x4x4_16b_bf16}
      mfma_32x32x16_i8: {int8: v_mfma_i32_32x32x16_i8}
      mfma_32x32x16_f8:
        fp8: v_mfma_f32_32x32x16_fp8_fp8
        fp8_bf8: v_mfma_f32_32x32x16_fp8_bf8
        bf8_fp8: v_mfma_f32_32x32x16_bf8_fp8
        bf8: v_mfma_f32_32x32x16_bf8_bf8
  gfx950:
    vendor: amd
    family: cdna4
    compute_units: 256  # MI355X
    matrix_tflops: 2516
    memory_gbps: 8000
    suffixes: [sramecc, xnack]
    matrix_unit: mfma
    wave_size: 64
    lds_bytes: 163840
    lds_bytes_per_cu: 163840
    registers_per_cu: 131072
    waves_per_cu: 32
    fp8: ocp
    features: [bf16_convert, fp8_convert, unified_registers, transposing_read, wide_lds, deep_products, eight_dies]
    pipelines: [pingpong]
    instructions:
      <<: *cdna3
      mfma_32x32x16: {fp16: v_mfma_f32_32x32x16_f16, bf16: v_mfma_f32_32x32x16_bf16}
      mfma_16x16x32: {fp16: v_mfma_f32_16x16x32_f16, bf16: v_mfma_f32_16x16x32_bf16}
      mfma_32x32x32_i8: {int8: v_mfma_i32_32x32x32_i8}
      mfma_32x32x64_f8: {fp8: &f8f6f4 v_mfma_f32_32x32x64_f8f6f4, fp8_bf8: *f8f6f4, bf8_fp8: *f8f6f4, bf8: *f8f6f4}
  gfx908:
    like: gfx90a
    family: cdna1
    compute_units: 120  # MI100
    matrix_tflops: 185
    memory_gbps: 1229
    registers_per_cu: 65536  # and as many more that only the matrix unit uses
    waves_per_cu: 40
    features: [slow_products, short_bf16_products]
    instructions:
      mfma_32x32x8: {fp16: v_mfma_f32_32x32x8f16, bf16: v_mfma_f32_32x32x4bf16}
      mfma_16x16x16: {fp16: v_mfma_f32_16x16x16f16, bf16: v_mfma_f32_16x16x8bf16}
      mfma_4x4x4: {fp16: v_mfma_f32_4x4x4f16, bf16: v_mfma_f32_4x4x2bf16}
      mfma_32x32x8_i8: {int8: v_mfma_i32_32x32x8i8}
  gfx1100:
    vendor: amd
    family: rdna3
    compute_units: 96  # RX 7900 XTX
    matrix_tflops: 123
    memory_gbps: 960
    matrix_unit: wmma
    wave_size: 32
    lds_bytes: 65536
    lds_bytes_per_cu: 65536
    registers_per_cu: 98304
    waves_per_cu: 32
    fp8: ocp
    features: [repeated_operands]
    instructions: &wmma
      wmma_16x16x16: {fp16: v_wmma_f32_16x16x16_f16, bf16: v_wmma_f32_16x16x16_bf16}
      wmma_16x16x16_i8: {int8: v_wmma_i32_16x16x16_iu8}
  gfx1101:
    like: gfx1100
    compute_units: 60  # RX 7800 XT
    matrix_tflops: 75
    memory_gbps: 624
  gfx1102:
    like: gfx1100
    registers_per_cu: 65536
    compute_units: 32  # RX 7600
    matrix_tflops: 43
    memory_gbps: 288
  gfx1103:
    like: gfx1102
    compute_units: 12  # Radeon 780M
    matrix_tflops: 17
    memory_gbps: 90
  gfx1150:
    like: gfx1102
    compute_units: 16  # Radeon 890M
    matrix_tflops: 24
    memory_gbps: 120
  gfx1151:
    like: gfx1100
    compute_units: 40  # Radeon 8060S
    matrix_tflops: 59
    memory_gbps: 256
  gfx1201:
    vendor: amd
    family: rdna4
    compute_units: 64  # RX 9070 XT
    matrix_tflops: 195
    memory_gbps: 640
    matrix_unit: wmma
    wave_size: 32
    lds_bytes: 65536
    lds_bytes_per_cu: 65536
    registers_per_cu: 98304
    waves_per_cu: 32
    fp8: ocp
    features: [fp8_convert]
    instructions: *wmma
  gfx1200:
    like: gfx1201
    compute_units: 32  # RX 9060 XT
    matrix_tflops: 103
    memory_gbps: 320
  gfx1030:
    like: gfx1201
    family: rdna2
    compute_units: 80  # RX 6900 XT, by its FMAs
    matrix_tflops: 23
    memory_gbps: 512
    registers_per_cu: 65536
    features: [software_products]
    instructions:
      wmma_16x16x16: {fp16: v_fmac_f32, bf16: v_fmac_f32}
  sm_80:
    vendor: nvidia
    family: ampere
    compute_units: 108  # A100 80GB
    matrix_tflops: 312
    memory_gbps: 2039
    matrix_unit: mma
    wave_size: 32
    lds_bytes: 166912
    lds_bytes_per_cu: 167936
    registers_per_cu: 65536
    waves_per_cu: 64
    fp8: ocp
    features: [async_copy, matrix_load, bf16_convert]
    instructions: &ampere
      mma_16x8x16:
        fp16: mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32
        bf16: mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32
      mma_16x8x32_i8: {int8: mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32}
  sm_90a:
    vendor: nvidia
    family: hopper
    compute_units: 132  # H100 SXM
    matrix_tflops: 989
    memory_gbps: 3350
    matrix_unit: mma
    wave_size: 32
    lds_bytes: 232448
    lds_bytes_per_cu: 233472
    registers_per_cu: 65536
    waves_per_cu: 64
    fp8: ocp
    features: [async_copy, matrix_load, bf16_convert, fp8_convert, wgmma, tma, dependent_launch, vector_atomics]
    pipelines: [wgmma, tma]
    instructions: &hopper
      <<: *ampere
      mma_16x8x32:
        fp8: mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32
        fp8_bf8: mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e5m2.f32
        bf8_fp8: mma.sync.aligned.m16n8k32.row.col.f32.e5m2.e4m3.f32
        bf8: mma.sync.aligned.m16n8k32.row.col.f32.e5m2.e5m2.f32
  sm_86:
    like: sm_80
    lds_bytes: 101376
    lds_bytes_per_cu: 102400
    waves_per_cu: 48
    compute_units: 84  # A40
    matrix_tflops: 150
    memory_gbps: 696
  sm_89:
    like: sm_86
    family: ada
    compute_units: 128  # RTX 4090
    matrix_tflops: 165
    memory_gbps: 1008
    features: [async_copy, matrix_load, bf16_convert, fp8_convert]
    instructions: *hopper
  sm_100:
    like: sm_90a
    family: blackwell
    compute_units: 148  # B200
    matrix_tflops: 2250
    memory_gbps: 8000
    features: [async_copy, matrix_load, bf16_convert, fp8_convert, dependent_launch, vector_atomics]
    pipelines: []
  sm_120:
    like: sm_100
    lds_bytes: 101376
    lds_bytes_per_cu: 102400
    waves_per_cu: 48
    compute_units: 170  # RTX 5090
    matrix_tflops: 210
    memory_gbps: 1792
