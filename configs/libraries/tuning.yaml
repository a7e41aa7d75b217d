# The common traits with all choices: what `profile --all` and `tune` pick winners from.
version: 1
tuning: ../tuning/sm_90a.yaml
operators:
  fmha_fwd:
    traits: &attention
      dtype: [fp16, bf16]
      hdim: [64, 128, 256]
      mode: batch
      bias: none
      dropout: none
      pad_hdim_q: false
      pad_hdim_v: false
      unaligned: false
    where: lse and v_layout == 'row' and not paged and pad_seqlen_q == pad_seqlen_k
    choices: all
  fmha_bwd:
    traits: {<<: *attention, deterministic: false}
    where: pad_seqlen_q == pad_seqlen_k
    choices: all
  add_rmsnorm2d_rdquant:
    traits: {quant: int8, save_x: true}
    choices: all
  gemm:
    traits: {dtype: [fp16, bf16], a_layout: row, b_layout: col, unaligned: false}
    where: pad_m == pad_n and pad_m == pad_k
    choices: all
  contraction:
    traits: {unaligned: false}
    where: pad_m == pad_n and pad_m == pad_k and pad_m == pad_o
    choices: all
