version: 1
operator: products
summary: Block i adds a·bᵀ to c[i] with the target's i-th warp GEMM.
host: [products.cpp]
python: products.py
include_dirs: [.]

arguments:
  count: {type: int32}
  a: {input: 0, doc: "float32 [64, 64]."}
  b: {input: 0, doc: "float32 [64, 64]."}
  c: {output: 0, doc: "float32 [count, 64, 64]."}

traits:
  exact: [true]

kernels:
  products: {header: entries.h, type: Products, traits: [exact]}
