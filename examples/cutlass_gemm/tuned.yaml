# The defaults and the winners of the table that `tune` writes.
version: 1
operators:
  cutlass_gemm: {blueprint: blueprint.yaml}
tuning: [build/table.yaml]
