version: 1
problems:
  - {m: 8, n: 64, k: [32, 64]}
