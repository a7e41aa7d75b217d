# Few rows, few columns or small matrices in a batch, where either pipeline can win.
version: 1
problems:
  - m: [16, 32, 64, 128]
    n: [768, 1024, 1536, 2048, 3072, 4096, 5120, 6144, 8192, 10240, 14336]
    k: [1024, 4096]
  - {m: [16, 128, 1024, 8192], n: [64, 256], k: [1024, 4096]}
  - {b: [8, 64], m: [16, 128, 512], n: [128, 512], k: [128, 1024]}
