// What every attention kernel is told about the call.
#pragma once

#include "common/divisor.h"
#include "kernelmill/core/tensor.h"

namespace km::attention {

// The longest sequence, and a window that bounds nothing. Sums of three such values fit an int.
inline constexpr int kUnbounded = 1 << 29;

struct DropoutParams {
  u64 seed, offset;
  const u64 *device_seed, *device_offset;
  u32 largest_kept;  // of the random bytes
  float scale;       // one over the share of bytes that are kept
};

// Positions are counted from `origin` before a sequence's first key. Without chunks the multiplier is 0, so
// all lie in the first, which spares kernels a branch.
struct Chunks {
  Divisor length;
  u32 origin;
};

struct Problem {
  Tensor<4> q, k, v, o, bias, randval;
  Tensor<3> lse;
  Tensor<2> alibi_slopes;
  const int *seqstart_q, *seqstart_k, *real_seqlen_k, *leftpad_k;
  Tensor<1> sinks;
  DropoutParams dropout;
  int batch, heads_q, heads_k, group;  // group: query heads for each key head
  int seqlen_q, seqlen_k, hdim_q, hdim_v;
  int window_left, window_right;
  int top_left;  // whether the diagonal starts there
  Chunks chunks;
  int bias_fp32;
  float scale, softcap;
  alignas(8) char added_arguments[128];  // a variant's own
};

// A tensor as boxes.h reads it.
struct RowMaps {
  TensorMap by_tile;
  TensorMap by_row;  // for a sequence that ends among the tensor's first rows
  int inner_rows;    // of by_tile
};

// Work is numbered so that the longest tiles of a few heads go first, while those heads fit the cache.
struct TileOrder {
  int tiles;  // in each head; in group mode, the slots of common/work.h
  int heads;  // over all of the tensors' batch entries
  int heads_together;
};

}  // namespace km::attention
