version: 1
operator: ck_fmha_bwd
summary: CK Tile's attention backward, with its kernels as they are.
host: [launch.cpp]
python: binding.py

arguments:
  dtype: {trait: dtype}
  mode: {trait: mode}
  mask: {trait: mask}
  bias: {trait: bias}
  bias_grad: {trait: bias_grad}
  dropout: {trait: dropout}
  deterministic: {trait: deterministic}
  seqlen_q: {type: int32}
  seqlen_k: {type: int32}
  hdim_q: {type: int32}
  hdim_v: {type: int32}
  ck: {struct: fmha_bwd_args, doc: "With a null dq_acc_ptr, dQ is summed in the workspace."}

facts: {seqlen_q: {size: true}, seqlen_k: {size: true}, hdim_q: {min: 1, max: 256}, hdim_v: {min: 1, max: 256}}

traits:
  dtype: {values: {fp16: {tag: FmhaBwdFp16}, bf16: {tag: FmhaBwdBf16}}}
  hdim: {values: [32, 64, 128, 256], label: "d{}"}  # no `fits`: all three kernels must have the same
  mode: [batch, group]
  mask: [false, true]
  bias:
    values: {none: {kind: NO_BIAS}, elementwise: {kind: ELEMENTWISE_BIAS}, alibi: {kind: ALIBI}}
    label: {none: ""}
  bias_grad: {values: [false, true], label: dbias}
  dropout:
    values: {none: {switches: [false, true, false]}, on: {switches: [true, false, false]}, stored: {switches: [true, false, true]}}
    label: {none: "", on: dropout, stored: storerandval}
  deterministic: [false, true]
  pad_q: {values: [false, true], guard: pad_q or seqlen_q % rows == 0, label: ps}
  pad_k: {values: [false, true], guard: pad_k or seqlen_k % tile.n == 0, label: psk}
  pad_d: {values: [false, true], guard: pad_d or hdim_q == hdim, label: pd}
  pad_dv: {values: [false, true], guard: pad_dv or hdim_v == hdim, label: pdv}

calls:
  bias_grad: &bias_grad {require: not bias_grad or bias == 'elementwise', because: no other bias has a gradient}
rules:
  bias_grad: *bias_grad
  group_q: {require: mode == 'batch' or pad_q, because: group mode's lengths live on the device}
  group_k: {require: mode == 'batch' or pad_k, because: group mode's lengths live on the device}
  target: {require: target.matrix_unit == 'mfma' and not target.emulated, because: CK's kernels need MFMA}

kernels:
  ck_fmha_bwd_dot_do_o:
    host_function: &function
      template: dot_do_o.hip.j2
      include_dirs: [$CK_ROOT/include, $CK_ROOT/example/ck_tile/01_fmha]
      flags: [-w, -fgpu-flush-denormals-to-zero]
      instance_flags: [{when: dtype == 'bf16', flags: [-DCK_TILE_FLOAT_TO_BFLOAT16_DEFAULT=3]}]
    traits: [dtype, hdim, mode, pad_q, pad_dv]
    let: {rows: 64}

  ck_fmha_bwd_dq_dk_dv:
    host_function: {<<: *function, template: dq_dk_dv.hip.j2}
    traits: [dtype, hdim, mode, mask, bias, bias_grad, dropout, deterministic, pad_q, pad_k, pad_d, pad_dv]
    choices: &tiles
      tile:
        values:
          b32x128x32: {m: 32, n: 128, hdim: 32, steps: [32, 32, 32, 32, 64], dq_warps: [2, 2, 1]}
          b32x128x64: {m: 32, n: 128, hdim: 64, steps: [64, 32, 64, 32, 32], dq_warps: [1, 4, 1]}
          b16x128x128: {m: 16, n: 128, hdim: 128, steps: [128, 16, 128, 16, 32], dq_warps: [1, 4, 1]}
          b16x64x256: {m: 16, n: 64, hdim: 256, steps: [256, 16, 256, 16, 32], dq_warps: [1, 4, 1]}
    let:
      rows: tile.m
      pipeline: "'KRKTRVR' if pad_d or pad_dv else 'KRKTRVRIGLP'"
    rules: &one_tile
      tile: {require: tile.hdim == hdim, because: CK has one tile for each head dim}

  ck_fmha_bwd_convert_dq:
    host_function: {<<: *function, template: convert_dq.hip.j2}
    traits: [dtype, hdim, mode, deterministic, pad_q, pad_d]
    choices: *tiles  # it adds up one part of dQ for each of dq_dk_dv's tiles of keys
    let: {rows: 64}
    rules: *one_tile
