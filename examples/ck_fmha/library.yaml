# The instances of `generate.py -d bwd --receipt 3`.
version: 1
targets: [gfx942]
operators:
  ck_fmha_bwd:
    blueprint: blueprint.yaml
    traits: {bias: [none, alibi], deterministic: false}
    where: pad_d == pad_dv
