version: 1
operator: fill
summary: Two tiny kernels with headers of their own.
host: [fill.cpp]
include_dirs: [include]

arguments:
  value: {trait: value}
  out: {output: 0}

traits:
  value: [1, 2]
  twice: {values: [false, true], serves: {true: [false]}}

kernels:
  fill:
    header: fill.h
    type: Fill
    traits: [value, twice]
    choices:
      words: {values: [16, 4096], label: "w{}"}
  clear:
    header: clear.h
    type: Clear
    traits: [value]
