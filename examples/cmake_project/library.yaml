version: 1
operators:
  gemm:
    traits: {dtype: bf16, a_layout: row, b_layout: col}
    smallest: true
