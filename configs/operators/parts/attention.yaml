# What fmha_fwd and fmha_bwd share. Their own entries follow these.
version: 1

# These start both C structs, which may only grow at their ends: add an argument to each blueprint, not here.
arguments:
  dtype: {trait: dtype, doc: The element types.}
  batch: {type: int64, doc: Sequences; in group mode they lie end to end in one batch entry.}
  heads_q: {type: int64, doc: Query heads; a multiple of heads_k.}
  heads_k: {type: int64, doc: Key and value heads.}
  seqlen_q: {type: int64, doc: Query length; in group mode the total.}
  seqlen_k: {type: int64, doc: Key length; in group mode the total.}
  hdim_q: {type: int64, doc: "Head dim of q and k, 1 to 256."}
  hdim_v: {type: int64, doc: "Head dim of v and o, 1 to 256."}
  scale: {type: float, doc: Multiplies q·kᵀ; usually 1/√hdim_q.}
  mask: {enum: [none, top_left, bottom_right], doc: The corner that the diagonal starts from.}
  window_left: {type: int64, doc: "With a mask, keys seen before the diagonal; -1 for all."}
  window_right: {type: int64, doc: "With a mask, keys seen after the diagonal; -1 for all."}
  q: {input: 4, doc: "[batch, heads_q, seqlen_q, hdim_q]."}
  k: {input: 4, doc: "[batch, heads_k, seqlen_k, hdim_q]."}
  v: {input: 4, doc: "[batch, heads_k, seqlen_k, hdim_v]."}
  bias: {input: 4, doc: "[batch, heads_q, seqlen_q, seqlen_k], with stride 0 to broadcast; may be null."}
  alibi_slopes: {input: 2, doc: "float32 [sequence, heads_q], with stride 0 to broadcast; may be null."}
  seqstart_q: {input: 0, doc: "int32 [batch + 1] prefix sums, which select group mode; may be null."}
  seqstart_k: {input: 0, doc: "int32 [batch + 1] prefix sums, given with seqstart_q."}
  real_seqlen_k: {input: 0, doc: "int32 [batch], each sequence's key length where its slot is longer; may be null."}
  max_seqlen_q: {type: int64, doc: "Group mode: the longest query, to choose instances by; 0 for the total."}
  max_seqlen_k: {type: int64, doc: "Group mode: the longest key slot, likewise."}
  dropout: {type: float, doc: "The probability of dropping, from 0 to below 1."}
  seed: {type: uint64, doc: The dropout seed.}
  offset: {type: uint64, doc: The dropout offset.}
  device_seed: {input: 0, doc: "uint64 in device memory, read in place of seed; may be null."}
  device_offset: {input: 0, doc: "uint64 in device memory, read in place of offset; may be null."}
  randval: {output: 4, doc: "uint8 [batch, heads_q, seqlen_q, seqlen_k], receives the random values; may be null."}

hooks:
  score: {header: common/variant.h, type: km::attention::PlainScore, doc: A variant's function of a score and its position.}

facts:
  batch_heads: {min: 1, size: true, doc: Sequences times query heads.}
  seqlen_q: {min: 0, size: true, doc: The longest query.}
  seqlen_k: {min: 0, size: true, doc: The longest key slot.}
  hdim_q: {min: 1, max: 256, doc: Head dim of q and k.}
  hdim_v: {min: 1, max: 256, doc: Head dim of v and o.}
  ragged_k: {values: [0, 1], doc: 1 when real key lengths are given.}
  alignment: {values: [2, 4, 8, 16], doc: Bytes that every matrix's contiguous runs start and end on.}
  mappable: {values: [0, 1], doc: 1 when no stride is negative or past what a tensor map holds.}
  near_rows: {values: [0, 1], doc: "1 when no matrix's rows overlap, go backwards or lie 2^22 elements apart."}
  mappable_bias: {values: [0, 1], doc: 1 when the bias is in the dtype's own type and its rows start on 16 bytes.}

traits:
  dtype:
    values:
      fp16: {q: fp16, k: fp16, v: fp16, gemm: fp16, bias: fp16, randval: uint8, lse: fp32, acc: fp32, o: fp16}
      bf16: {q: bf16, k: bf16, v: bf16, gemm: bf16, bias: bf16, randval: uint8, lse: fp32, acc: fp32, o: bf16}
  hdim: {values: [32, 64, 96, 128, 192, 256], on_request: [96, 192], fits: [hdim_q, hdim_v], label: "d{}"}
  mode: [batch, group]
  mask: {values: [false, true], serves: {true: [false]}}
  bias: {values: [none, elementwise, alibi], label: {none: "", elementwise: bias}}
  pad_seqlen_k:
    values: [false, true]
    guard: pad_seqlen_k or (seqlen_k % tile.n == 0 and ragged_k == 0)
  unaligned: {values: [false, true], guard: "unaligned or alignment % 16 == 0", label: any}
  softcap: {values: [false, true], serves: {true: [false]}, on_request: true, label: cap}

rules:
  softcap_has_every_check:
    require: not softcap or (mask and pad_hdim_q and pad_hdim_v)
    because: a rare feature is built only in the instances that serve the most calls
  softcap_pads_seqlens:
    require: not softcap or (pad_seqlen_q and pad_seqlen_k)
    because: a rare feature is built only in the instances that serve the most calls
  group_needs_seqlen_pads:
    require: mode == 'batch' or (pad_seqlen_q and pad_seqlen_k)
    because: group mode's lengths live on the device, so no guard can check them
  unaligned_is_a_fallback:
    require: not unaligned or (pad_seqlen_q and pad_seqlen_k and pad_hdim_q and pad_hdim_v)
    because: element-wise access only catches what vectors cannot, so it is built with every pad
