# The part of `full` that benchmark_products.py reaches.
version: 1
tuning: ../../configs/tuning/sm_90a.yaml
operators:
  add_rmsnorm2d_rdquant:
    traits: {dtype: bf16, quant: fp8, save_x: true}
  gemm:
    traits: {dtype: [bf16, fp8, int8], unaligned: false}
    where: pipeline == 'wgmma' or (tile.m == 16 and pad_m and pad_n and pad_k and (dtype == 'bf16' or b_layout == 'col'))
