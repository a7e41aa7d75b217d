# How the tiles fill the GPU's last wave decides here, so the steps are fine.
version: 1
problems:
  - m: [256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096, 8192]
    n: [768, 1024, 1536, 2048, 3072, 4096, 5120, 6144, 8192, 10240, 14336]
    k: [1024, 4096]
  - {m: 8192, n: 8192, k: 8192}
  - {b: [8, 64], m: 2048, n: [128, 2048], k: [128, 1024]}
