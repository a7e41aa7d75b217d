version: 1
operator: known
summary: Kernels whose hot loops can be counted by hand.
host: [known.cpp]
include_dirs: [.]

arguments:
  pitch: {trait: pitch}

traits:
  pitch: {values: [16, 32, 256], label: "p{}"}

kernels:
  known:
    header: known.h
    type: Known
    traits: [pitch]
