#pragma once

#include "common/divisor.h"
#include "kernelmill/core/tensor.h"

namespace km::fmha_fwd_appendkv {

// How many vectors one sequence has of a tensor, and how they divide into heads and rows.
struct Vectors {
  attention::Divisor in_row, heads;
  int total;
};

struct Params {
  Tensor<4> q, k, v, rotated_q, k_cache, v_cache;
  Tensor<2> block_table, rotary_cos, rotary_sin;
  Tensor<1> k_scale, v_scale;
  const int *cache_seqlens, *cache_batch_idx;
  int* new_seqlens;
  Vectors of_q, of_k, of_v;
  attention::Divisor blocks_per_sequence, cache_rows;
  int seqlen_new, cache_entries;
  int capacity;  // the keys that one sequence has room for
  int rotary_rows, rotary_dim, rotary_interleaved, causal;
};

}  // namespace km::fmha_fwd_appendkv
