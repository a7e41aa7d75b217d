# An operator that compiles in no time, for tests of everything but the real kernels.
version: 1
operators:
  scale: {blueprint: scale.yaml, choices: all}
