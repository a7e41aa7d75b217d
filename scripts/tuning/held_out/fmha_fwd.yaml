version: 1
problems:
  - {b: 8, h: 12, s: 1000, d: 64, mask: [0, t], prec: bf16}
  - {b: 32, h: 12, s: 197, d: 64, prec: bf16}
  - {b: 2, h: 20, s: 1500, d: 64, prec: bf16}
  - {b: 3, h: 32, s: 5000, d: 64, mask: t, prec: bf16}
  - {b: 1, h: 40, s: 2560, d: 128, mask: [0, t], prec: [bf16, fp16]}
  - {b: 6, h: 32, h_k: 8, s: 640, d: 128, mask: t, prec: [bf16, fp16]}
  - {b: 1, h: 24, s: 6000, d: 128, mask: [0, t], prec: bf16}
  - {b: 1, h: 28, h_k: 4, s: 320, d: 128, mask: t, prec: bf16}
  - {b: 3, h: 16, s: 1280, d: 256, mask: [0, t], prec: bf16}
  - {b: 3, h: 32, h_k: 8, s: 1, s_k: [700, 20000], d: 128, prec: bf16}
  - {b: 24, h: 32, h_k: 8, s: 1, s_k: 3000, d: [64, 128], prec: bf16}
  - {b: 6, h: 64, h_k: 8, s: 1, s_k: 6000, d: 128, prec: bf16}
  - {b: 10, h: 16, h_k: 8, s: 1, s_k: 1500, d: 256, prec: bf16}
