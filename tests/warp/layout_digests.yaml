# A digest of which lane and slot hold each element of AMD's matrix instructions. The layouts are those that
# AMD's Matrix Instruction Calculator prints (ROCm/amd_matrix_instruction_calculator at 2ef9189, © Advanced Micro
# Devices, MIT licence), and kernelmill's own were not derived from it.
#
# To add one, run `matrix_calculator.py -a ARCH -i MNEMONIC -M --csv` with each of -A, -B and -D. Write the line
# "MATRIX BLOCK ROW COLUMN LANE SLOT" for each cell, where a slot is the cell's place in its lane's row, and give
# the lines to `digest` in test_catalogue.py.
cdna2:
  v_mfma_f32_16x16x16bf16_1k: "7d0b33c0e7da8dfb"
  v_mfma_f32_16x16x16f16: "7d0b33c0e7da8dfb"
  v_mfma_f32_32x32x8bf16_1k: "bac854ca766d3a9f"
  v_mfma_f32_32x32x8f16: "bac854ca766d3a9f"
  v_mfma_f32_4x4x4bf16_1k: "86ddff9eac5078c0"
  v_mfma_f32_4x4x4f16: "86ddff9eac5078c0"
  v_mfma_i32_16x16x16i8: "7d0b33c0e7da8dfb"
  v_mfma_i32_32x32x8i8: "bac854ca766d3a9f"
cdna3:
  v_mfma_f32_16x16x16_bf16: "7d0b33c0e7da8dfb"
  v_mfma_f32_16x16x16_f16: "7d0b33c0e7da8dfb"
  v_mfma_f32_16x16x32_bf8_bf8: "acb006b47319b47c"
  v_mfma_f32_16x16x32_bf8_fp8: "acb006b47319b47c"
  v_mfma_f32_16x16x32_fp8_bf8: "acb006b47319b47c"
  v_mfma_f32_16x16x32_fp8_fp8: "acb006b47319b47c"
  v_mfma_f32_32x32x16_bf8_bf8: "eadee9946b75b8ae"
  v_mfma_f32_32x32x16_bf8_fp8: "eadee9946b75b8ae"
  v_mfma_f32_32x32x16_fp8_bf8: "eadee9946b75b8ae"
  v_mfma_f32_32x32x16_fp8_fp8: "eadee9946b75b8ae"
  v_mfma_f32_32x32x8_bf16: "bac854ca766d3a9f"
  v_mfma_f32_32x32x8_f16: "bac854ca766d3a9f"
  v_mfma_f32_4x4x4_16b_bf16: "86ddff9eac5078c0"
  v_mfma_f32_4x4x4_16b_f16: "86ddff9eac5078c0"
  v_mfma_i32_16x16x32_i8: "acb006b47319b47c"
  v_mfma_i32_32x32x16_i8: "eadee9946b75b8ae"
rdna3:
  v_wmma_f32_16x16x16_bf16: "b468fe96b4d108ce"
  v_wmma_f32_16x16x16_f16: "b468fe96b4d108ce"
  v_wmma_i32_16x16x16_iu8: "b468fe96b4d108ce"
rdna4:
  v_wmma_f32_16x16x16_bf16: "cfaddb167362e4e8"
  v_wmma_f32_16x16x16_bf8_bf8: "bb3222b38a510617"
  v_wmma_f32_16x16x16_bf8_fp8: "bb3222b38a510617"
  v_wmma_f32_16x16x16_f16: "cfaddb167362e4e8"
  v_wmma_f32_16x16x16_fp8_bf8: "bb3222b38a510617"
  v_wmma_f32_16x16x16_fp8_fp8: "bb3222b38a510617"
  v_wmma_i32_16x16x16_iu8: "bb3222b38a510617"
