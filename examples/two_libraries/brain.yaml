version: 1
name: brain_norm
prefix: brain
operators:
  add_rmsnorm2d_rdquant:
    traits: {dtype: bf16, quant: int8}
    smallest: true
