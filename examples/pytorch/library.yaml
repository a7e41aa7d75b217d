# What train.py calls: causal bf16 attention at head dim 64, forward and backward.
version: 1
operators:
  fmha_fwd:
    kernels: fmha_fwd
    traits: &attention {dtype: bf16, hdim: 64, mode: batch, mask: true, bias: none, dropout: none, unaligned: false}
    where: lse and v_layout == 'row' and pad_seqlen_q and pad_seqlen_k and not pad_hdim_q and not pad_hdim_v
  fmha_bwd:
    traits: {<<: *attention, deterministic: false}
    where: pad_seqlen_q and pad_seqlen_k and not pad_hdim_q and not pad_hdim_v
