version: 1
operator: axpy
summary: y = alpha·x + b, by an ordinary HIP kernel that launches itself.
host: [launch.cpp]
python: binding.py

arguments:
  n: {type: int64, doc: Elements.}
  alpha: {type: float}
  x: {input: 0, doc: "fp32 [n], contiguous."}
  b: {input: 0, doc: "fp32 [n], contiguous."}
  y: {output: 0, doc: "fp32 [n], contiguous."}

facts:
  n: {min: 1, size: true}

kernels:
  axpy:
    host_function: {template: axpy.hip.j2}
    choices:
      vector: {values: [4, 1], label: "v{}"}
    rules:
      needs_amd:
        require: target.vendor == 'amd' and not target.emulated
        because: the template is written in HIP
    defaults:
      - use: {vector: 4}
      - use: {vector: 1}
