# The part of `full` that benchmark_serving.py's calls reach on an H100.
version: 1
request: true
tuning: ../../configs/tuning/sm_90a.yaml
operators:
  fmha_fwd:
    traits:
      dtype: [bf16, bf16_fp8]
      hdim: [64, 128]
      mask: true
      bias: none
      dropout: none
      v_layout: row
      unaligned: false
      softcap: false
      lse: true
    where: pipeline != 'portable' and (not pad_hdim_q or dtype == 'bf16_fp8' or (paged and kernel == 'fmha_fwd'))
  fmha_fwd_appendkv:
