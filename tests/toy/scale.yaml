version: 1
operator: scale
summary: y = factor * x + shift, with one of everything that a blueprint can have.
host: [scale.cpp]
include_dirs: [include]

arguments:
  dtype: {trait: dtype, doc: The element type.}
  m: {type: int64, doc: Rows.}
  n: {type: int64, doc: Columns.}
  x: {input: 2, doc: "[m, n], with contiguous rows."}
  y: {output: 2, doc: "[m, n], with contiguous rows."}
  factor: {type: float}
  shift: {type: int32}
  staged: {type: bool, doc: Whether x is first copied to the workspace.}

facts:
  m: {min: 1, size: true}
  n: {min: 1, size: true}

traits:
  dtype:
    values: {fp32: {x: fp32}, int32: {x: int32}}
  rows: {values: [16, 1048576], fits: [m], label: "r{}"}
  shifted: {values: [false, true], serves: {true: [false]}}
  staged: [false, true]
  pad_n: {values: [false, true], guard: "pad_n or n % block == 0", label: pn}

calls:
  only_floats_are_staged:
    require: not staged or dtype == 'fp32'
    because: only floats are staged

routes:
  staged: {when: staged, kernels: [scale_stage, scale]}
  direct: {when: not staged, kernels: [scale]}

kernels:
  scale_stage:
    header: toy_scale.h
    type: toy::Stage
    traits: []
  scale:
    header: toy_scale.h
    type: toy::Scale
    traits: [dtype, rows, shifted, pad_n]
    choices:
      block: {values: [64, 192], label: "b{}"}
    rules:
      integers_are_always_shifted:
        require: dtype == 'fp32' or (shifted and rows == 16)
        because: it leaves some calls to "serves", and some unserved
    defaults:
      - {use: {block: 192}, prefer: n >= 192}
      - {use: {block: 64}}
