version: 1
problems:
  - {b: 8, h: 12, s: 1000, d: 64, mask: [0, t], prec: bf16}
  - {b: 32, h: 12, s: 197, d: 64, prec: bf16}
  - {b: 1, h: 40, s: 2560, d: 128, mask: [0, t], prec: bf16}
  - {b: 6, h: 32, h_k: 8, s: 640, d: 128, mask: t, prec: bf16}
  - {b: 3, h: 16, s: 1280, d: 256, mask: [0, t], prec: bf16}
