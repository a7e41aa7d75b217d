version: 1
problems:
  - {m: [48, 1000, 12000], n: [896, 2304, 3584, 7168], prec: bf16}
