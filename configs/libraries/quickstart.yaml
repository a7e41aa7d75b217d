# A taste of every operator, built in about a minute. Each instance is padded, so it serves many sizes.
version: 1
operators:
  fmha_fwd:
    traits: &attention
      dtype: fp16
      hdim: [64, 128]
      mode: batch
      mask: true
      bias: none
      dropout: none
      pad_seqlen_q: true
      pad_seqlen_k: true
      pad_hdim_q: true
      pad_hdim_v: true
      unaligned: false
    where: lse and v_layout == 'row' and not paged
    smallest: {keep: [hdim]}
  fmha_bwd:
    traits: {<<: *attention, deterministic: true}
    smallest: {keep: [hdim]}
  add_rmsnorm2d_rdquant:
    traits: {dtype: fp16, quant: int8}
    smallest: {keep: [vector]}
