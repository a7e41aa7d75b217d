version: 1
operator: affine
summary: y = alpha * x + bias, with one bias for each column.
host: launch.cpp
python: binding.py
include_dirs: [include]

# The members of the C struct km_affine_args.
arguments:
  dtype: {trait: dtype, doc: The element types.}
  m: {type: int64, doc: Rows.}
  n: {type: int64, doc: Columns.}
  alpha: {type: float}
  x: {input: 2, doc: "[m, n]."}
  bias: {input: 1, doc: "[n]."}
  y: {output: 2, doc: "[m, n]."}

# What launch.cpp works out for each call. Guards and tuning tables read these.
facts:
  m: {min: 1, size: true}
  n: {min: 1, size: true}
  aligned: {values: [0, 1], doc: 1 when every row is made of aligned vectors of eight elements.}

# A trait decides which calls an instance computes correctly.
traits:
  dtype:
    values:
      fp16: {element: fp16}
      bf16: {element: bf16}
  pad_n: {values: [false, true], guard: "pad_n or n % width == 0", label: pad}

kernels:
  affine:
    header: affine/kernel.h
    type: affine_op::Kernel
    traits: [dtype, pad_n]
    # A choice changes speed only.
    choices:
      threads: {values: [64, 256], label: "t{}"}
      vector: {values: [8, 1], guard: "vector == 1 or aligned == 1", label: "v{}"}
    let:
      width: threads * vector
    rules:
      scalar_is_a_fallback:
        require: vector == 8 or pad_n
        because: element-wise access only catches what vectors cannot, so it is built padded
    # Best first.
    defaults:
      - use: {threads: 256, vector: 8}
      - use: {threads: 256, vector: 1}
