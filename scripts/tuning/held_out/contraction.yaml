version: 1
problems:
  - {g: 24, m: 1500, n: 1504, k: [64, 128], o: [64, 128], prec: bf16}
  - {g: 6, m: 640, n: 3000, k: 96, o: 96, prec: bf16}
  - {g: 100, m: 384, n: 512, k: 48, o: 64, prec: bf16}
