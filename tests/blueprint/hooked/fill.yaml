version: 1
operator: fill
host: fill.cpp
python: fill.py
include_dirs: [.]
arguments:
  order: {enum: [up, down]}
  out: {output: 1, doc: "float32 [64]."}
hooks:
  value: {type: hooked::Index}
kernels:
  fill_row: {header: fill.h, type: hooked::Fill}
