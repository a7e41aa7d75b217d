version: 1
operators:
  add_rmsnorm2d_rdquant:
    traits: {dtype: bf16, quant: int8}
    smallest: {keep: [vector]}
