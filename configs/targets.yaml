# What code can be built for. Every target also has an emulator, named emu-<target>.
# `instructions` maps a matrix instruction to its mnemonic for each operand type it takes.
version: 1
targets:
  gfx90a:
    vendor: amd
    family: cdna2
    matrix_unit: mfma
    wave_size: 64
    lds_bytes: 65536
    lds_bytes_per_cu: 65536
    registers_per_cu: 131072
    waves_per_cu: 32
    fp8: ocp
    instructions:
      mfma_32x32x8: {fp16: v_mfma_f32_32x32x8f16, bf16: v_mfma_f32_32x32x8bf16_1k}
      mfma_16x16x16: {fp16: v_mfma_f32_16x16x16f16, bf16: v_mfma_f32_16x16x16bf16_1k}
      mfma_4x4x4: {fp16: v_mfma_f32_4x4x4f16, bf16: v_mfma_f32_4x4x4bf16_1k}
  gfx942:
    vendor: amd
    family: cdna3
    matrix_unit: mfma
    wave_size: 64
    lds_bytes: 65536
    lds_bytes_per_cu: 65536
    registers_per_cu: 131072
    waves_per_cu: 32
    fp8: fnuz
    pipelines: [pingpong]
    instructions: &cdna3
      mfma_32x32x8: {fp16: v_mfma_f32_32x32x8_f16, bf16: v_mfma_f32_32x32x8_bf16}
      mfma_16x16x16: {fp16: v_mfma_f32_16x16x16_f16, bf16: v_mfma_f32_16x16x16_bf16}
      mfma_4x4x4: {fp16: v_mfma_f32_4x4x4_16b_f16, bf16: v_mfma_f32_4x4x4_16b_bf16}
      mfma_32x32x16_f8:
        fp8: v_mfma_f32_32x32x16_fp8_fp8
        fp8_bf8: v_mfma_f32_32x32x16_fp8_bf8
        bf8_fp8: v_mfma_f32_32x32x16_bf8_fp8
        bf8: v_mfma_f32_32x32x16_bf8_bf8
  gfx950:
    vendor: amd
    family: cdna4
    matrix_unit: mfma
    wave_size: 64
    lds_bytes: 163840
    lds_bytes_per_cu: 163840
    registers_per_cu: 131072
    waves_per_cu: 32
    fp8: ocp
    pipelines: [pingpong]
    instructions:
      <<: *cdna3
      mfma_32x32x16: {fp16: v_mfma_f32_32x32x16_f16, bf16: v_mfma_f32_32x32x16_bf16}
      mfma_16x16x32: {fp16: v_mfma_f32_16x16x32_f16, bf16: v_mfma_f32_16x16x32_bf16}
  gfx1100:
    vendor: amd
    family: rdna3
    matrix_unit: wmma
    wave_size: 32
    lds_bytes: 65536
    lds_bytes_per_cu: 65536
    registers_per_cu: 98304
    waves_per_cu: 32
    fp8: ocp
    instructions: &wmma
      wmma_16x16x16: {fp16: v_wmma_f32_16x16x16_f16, bf16: v_wmma_f32_16x16x16_bf16}
  gfx1201:
    vendor: amd
    family: rdna4
    matrix_unit: wmma
    wave_size: 32
    lds_bytes: 65536
    lds_bytes_per_cu: 65536
    registers_per_cu: 98304
    waves_per_cu: 32
    fp8: ocp
    instructions: *wmma
  sm_80:
    vendor: nvidia
    family: ampere
    matrix_unit: mma
    wave_size: 32
    lds_bytes: 166912
    lds_bytes_per_cu: 167936
    registers_per_cu: 65536
    waves_per_cu: 64
    fp8: ocp
    instructions: &ampere
      mma_16x8x16:
        fp16: mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32
        bf16: mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32
  sm_90a:
    vendor: nvidia
    family: hopper
    matrix_unit: mma
    wave_size: 32
    lds_bytes: 232448
    lds_bytes_per_cu: 233472
    registers_per_cu: 65536
    waves_per_cu: 64
    fp8: ocp
    pipelines: [wgmma, tma]
    instructions:
      <<: *ampere
      mma_16x8x32:
        fp8: mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32
        fp8_bf8: mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e5m2.f32
        bf8_fp8: mma.sync.aligned.m16n8k32.row.col.f32.e5m2.e4m3.f32
        bf8: mma.sync.aligned.m16n8k32.row.col.f32.e5m2.e5m2.f32
