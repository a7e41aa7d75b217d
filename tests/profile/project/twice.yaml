version: 1
operator: twice
summary: y = 2 x, by instances of which most are wrong on purpose.
host: [twice.cpp]
python: twice.py
include_dirs: [include]

arguments:
  m: {type: int64, doc: Rows.}
  n: {type: int64, doc: Columns.}
  x: {input: 2, doc: "float32 [m, n]."}
  y: {output: 2, doc: "float32 [m, n]."}

facts:
  n: {min: 1, size: true}

traits:
  width: {values: [64, 4096], fits: [n], label: "w{}"}

kernels:
  twice:
    header: twice.h
    type: twice::Kernel
    traits: [width]
    choices:
      behaviour: [good, fine, lazy, vandal, crash, hang, inexact, overrun, underrun, scribble]
    rules:
      faults_are_narrow:
        require: width == 64 or behaviour in ['good', 'lazy']
        because: a few are enough
    defaults:
      - use: {behaviour: good}
