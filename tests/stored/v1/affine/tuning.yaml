version: 1
target: emu-gfx942
device: emulator
kernels:
  affine:
    operator: affine
    source: s9cc8c8a77f5df07
    calls:
    - traits: {dtype: fp16}
      winners:
      - {sizes: {m: 2, n: 512}, instance: affine_fp16_t64_v8}
      - {sizes: {m: 1, n: 4096}, instance: affine_fp16_t256_v8}
