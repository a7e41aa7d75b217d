version: 1
operator: negate
host: [launch.cpp]
python: binding.py
include_dirs: [include]

arguments:
  n: {type: int64}
  x: {input: 0}
  y: {output: 0}

facts:
  n: {min: 1, size: true}

kernels:
  negate_clear:
    header: clear.h
    type: Clear
  negate:
    host_function:
      template: negate.cpp.j2
      flags: [-DSIGN=-1]
    choices:
      step:
        values: {wide: {count: 8}, middle: {count: 4}, narrow: {count: 2}}
    guards:
      short: n <= 1000
    defaults:
      - use: {step: wide}
      - use: {step: middle}
      - use: {step: narrow}
