version: 1
operator: fmha_fwd_appendkv
summary: Appends keys and values to a contiguous or paged cache, with rotary embedding of keys and queries.
folder: attention
host: [append/launch.cpp]
python: append/operator.py

arguments:
  dtype: {trait: dtype, doc: The element types.}
  batch: {type: int64, doc: Sequences.}
  heads_q: {type: int64, doc: "Query heads; read only with q."}
  heads_k: {type: int64, doc: Key and value heads.}
  seqlen_q: {type: int64, doc: "Queries of each sequence; read only with q."}
  seqlen_new: {type: int64, doc: New keys of each sequence.}
  hdim_q: {type: int64, doc: "Head dim of q and k, 1 to 256."}
  hdim_v: {type: int64, doc: "Head dim of v, 1 to 256."}
  k: {input: 4, doc: "[batch, heads_k, seqlen_new, hdim_q]."}
  v: {input: 4, doc: "[batch, heads_k, seqlen_new, hdim_v]."}
  k_cache: {output: 4, doc: "[cache_entries, heads_k, cache_rows, hdim_q]; only the new rows are written."}
  v_cache: {output: 4, doc: "[cache_entries, heads_k, cache_rows, hdim_v]."}
  cache_entries: {type: int64, doc: "The caches' sequences, or with block_table their pages."}
  cache_rows: {type: int64, doc: Keys in each of those.}
  cache_seqlens: {input: 0, doc: "int32 [batch], the position of each sequence's first new key."}
  new_seqlens: {output: 0, doc: "int32 [batch], receives cache_seqlens + seqlen_new; may be null."}
  cache_batch_idx: {input: 0, doc: "int32 [batch], each sequence's entry of the caches; may be null."}
  block_table: {input: 2, doc: "int32 [batch, table_width], each sequence's pages; may be null."}
  table_width: {type: int64, doc: Pages in a row of block_table.}
  k_scale: {input: 1, doc: "float32 [heads_k], which divides keys before they are stored; may be null."}
  v_scale: {input: 1, doc: The same for values.}
  rotary_cos: {input: 2, doc: "[rotary_rows, rotary_dim / 2]; read only if rotary_dim is above 0."}
  rotary_sin: {input: 2, doc: The same for sines.}
  rotary_rows: {type: int64, doc: Positions that those hold.}
  rotary_dim: {type: int64, doc: "How many of a head's first elements are rotated; even, and 0 for none."}
  rotary_interleaved: {type: bool, doc: "Whether neighbours pair up, not elements rotary_dim / 2 apart."}
  q: {input: 4, doc: "[batch, heads_q, seqlen_q, hdim_q]; may be null."}
  rotated_q: {output: 4, doc: "Shaped as q, and given with it."}
  causal: {type: bool, doc: "Whether query i is at position cache_seqlens + i, not at cache_seqlens."}

facts:
  alignment: {values: [1, 8], doc: "8 when all rows, the rotary tables' too, are contiguous, and start and end on a multiple of 8 elements."}

traits:
  dtype:
    values:
      fp16: {q: fp16, k: fp16, v: fp16, rotary: fp16, cache: fp16}
      bf16: {q: bf16, k: bf16, v: bf16, rotary: bf16, cache: bf16}
      fp16_fp8: {q: fp16, k: fp16, v: fp16, rotary: fp16, cache: fp8}
      bf16_fp8: {q: bf16, k: bf16, v: bf16, rotary: bf16, cache: fp8}

kernels:
  fmha_fwd_appendkv:
    header: append/portable.h
    type: km::fmha_fwd_appendkv::Kernel
    traits: [dtype]
    choices:
      vector: {values: [8, 1], guard: "alignment % vector == 0", label: "v{}"}
    defaults:
      - {use: {vector: 8}}
      - {use: {vector: 1}}
