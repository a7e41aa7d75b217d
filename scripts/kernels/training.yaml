# The part of `full` that the calls of scripts/kernels/training.py reach on an H100.
version: 1
request: true
tuning: ../../configs/tuning/sm_90a.yaml
operators:
  fmha_fwd:
    kernels: fmha_fwd
    traits: &training {dtype: bf16, bias: [none, elementwise], dropout: [none, on], softcap: false}
    where: pipeline == 'wgmma' and lse and (hdim == 96 or not pad_hdim_q) and (hdim == 64 or dropout == 'none') and (hdim == 128 or mode == 'batch')
  fmha_bwd:
    traits: *training
    subsets:
      - {kernels: [fmha_bwd_dot_do_o, fmha_bwd_convert_dq], traits: {hdim: [64, 128, 256]}}
      - kernels: fmha_bwd_dq_dk_dv
        where: pipeline == 'wgmma' and (hdim == 96 or not pad_hdim_q) and (hdim == 64 or dropout == 'none') and (hdim == 128 or (mode == 'batch' and not deterministic))
