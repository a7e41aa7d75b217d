# How the tiles fill the GPU's last wave decides here, so there are four steps to a doubling until the waves
# are many. k changes little; with a single value, it cannot draw a call to a worse m or n.
version: 1
problems:
  - {k: 4096, m: [256, 288, 384, 512, 640, 768, 896, 1024, 1280, 1536, 1792, 2048, 2560, 3072, 3584, 4096],
     n: [512, 768, 1024, 1280, 1536, 1792, 2048, 2560, 3072, 3584, 4096]}
  - {k: 4096, m: [256, 288, 384, 512, 640, 768, 896, 1024, 1280, 1536, 2048],
     n: [5120, 6144, 7168, 8192, 10240, 12288, 14336]}
  - {k: 4096, m: [5120, 6144, 7168, 8192, 16384], n: [512, 768, 1024, 1280, 1536, 2048]}
  - {k: 4096, m: [3072, 4096], n: [6144, 8192]}
  - {k: 4096, m: 8192, n: [4096, 8192]}
  - {b: [8, 64], m: 2048, n: [128, 2048], k: 1024}
