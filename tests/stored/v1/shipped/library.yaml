version: 1
targets: [emu-gfx942]
only: dtype == 'fp16' and not unaligned
operators:
  fmha_fwd:
    traits: {hdim: 32, mode: batch, mask: true, bias: none, lse: true, dropout: none, v_layout: row, paged: false}
    smallest: true
  fmha_bwd:
    traits: {hdim: 32, mode: batch, mask: true, bias: none, dropout: none, deterministic: false}
    smallest: true
  add_rmsnorm2d_rdquant:
    traits: {quant: int8, save_x: true, pad_n: true, passes: one}
    where: vector == 8 and repeats == 1 and rows_per_block == 1
    choices: {threads_per_row: [128, 256]}
  gemm:
    traits: {a_layout: row, b_layout: col, pad_m: true, pad_n: true, pad_k: true}
  contraction:
    traits: {a_layout: packed, b0_layout: packed, b1_layout: packed, c_layout: packed}
    smallest: true
