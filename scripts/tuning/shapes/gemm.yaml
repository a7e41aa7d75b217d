# Few rows, few columns or small matrices in a batch, where either pipeline can win.
version: 1
problems:
  - m: [16, 32, 48, 64, 96, 128]
    n: [512, 1024, 1280, 1536, 2048, 2560, 3072, 4096, 5120, 6144, 8192, 10240, 12288, 16384]
    k: 4096
  - {m: [16, 128, 512, 2048, 8192], n: [64, 256], k: 4096}
  - {b: [8, 64], m: [16, 128, 512], n: [128, 512], k: 1024}
