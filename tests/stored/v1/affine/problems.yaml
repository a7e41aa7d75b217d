version: 1
problems:
  - {m: 2, n: 512}
  - {m: 1, n: [4096]}
