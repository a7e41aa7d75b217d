version: 1
operators:
  cutlass_gemm: {blueprint: blueprint.yaml, choices: all}
