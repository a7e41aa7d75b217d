# Few instances that serve all the tests' calls: dropout serves calls without it, and pads serve every size.
version: 1
operators:
  fmha_fwd:
    traits: &attention
      {dtype: bf16, hdim: 32, mask: true, bias: [none, elementwise], dropout: on, unaligned: false, softcap: true,
       pad_seqlen_q: true, pad_seqlen_k: true, pad_hdim_q: true, pad_hdim_v: true}
    subsets:
      - {kernels: fmha_fwd, where: lse and v_layout == 'row' and (mode == 'batch' or bias == 'none')}
      - {kernels: [fmha_fwd_splitkv, fmha_fwd_combine], where: paged and v_layout == 'row' and bias == 'none'}
  fmha_bwd:
    traits: {<<: *attention, deterministic: true}
    where: bias == 'none' or (bias_grad and mode == 'batch')
  fmha_fwd_appendkv:
    traits: {dtype: bf16}
    where: vector == 8
  add_rmsnorm2d_rdquant:
    traits: {dtype: bf16, save_x: true, pad_n: true, passes: three}
    where: vector == 8
  gemm:
    traits: {dtype: bf16}
    smallest: true
  contraction:
    traits: {dtype: bf16}
    smallest: true
