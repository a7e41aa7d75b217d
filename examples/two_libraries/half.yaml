version: 1
name: half_norm
prefix: half
operators:
  add_rmsnorm2d_rdquant:
    traits: {dtype: fp16, quant: int8}
    smallest: true
