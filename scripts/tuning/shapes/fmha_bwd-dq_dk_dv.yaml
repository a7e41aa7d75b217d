# The other two kernels are too small a part of the call for its time to rank their choices.
version: 1
problems:
  - &training {h: 8, d: [64, 128, 256], mask: [0, t], s: [128, 256], b: [2, 32]}
  - {<<: *training, s: 1024, b: [1, 4, 32]}
  - {<<: *training, s: 4096, b: [1, 8]}
  - {<<: *training, s: 16384, b: 2, d: 128}
