#pragma once

#include "common/params.h"

namespace km::fmha_bwd {

// Of all three kernels.
struct Params {
  attention::Problem problem;
  Tensor<4> d_o, dq, dk, dv, dbias;
  Tensor<3> d;        // rowsum(dO ∘ O)
  Tensor<4> dq_sums;  // float32, not yet scaled; as wide as the main kernel's head dim
  i64 split_stride;   // between the copies of dq_sums
  int splits;         // copies; in deterministic mode each has one block adding to it
  int deterministic;  // an instance that can be need not be
  // Row tiles in the small kernels; key tiles, or in deterministic mode splits, in the main one.
  attention::TileOrder order;
};

struct TmaParams : Params {
  u32* tickets;  // zeroed; blocks take key tiles as they get free
  attention::RowMaps q_maps, k_maps, v_maps, d_o_maps, dq_sums_maps;
};

}  // namespace km::fmha_bwd
