#pragma once

#include "kernelmill/core/dimensions.h"
#include "kernelmill/core/tensor.h"

namespace km::contraction {

inline constexpr int kMostRank = 4;
using Group = Dimensions<kMostRank>;

// A tensor as a batch of matrices. It is packed when each group has rank 1.
struct Grouped {
  void* data;
  Group batch, rows, cols;
  bool by_runs;  // whether every row is made of aligned, contiguous runs of 16 bytes
};

struct Problem {
  Grouped a, b0, b1, c;  // [g][m][k], [g][n][k], [g][o][n] and [g][m][o]
  int g, m, n, k, o;
};

struct Params {
  Problem problem;
  u32 blocks, first_block;
};

// A tile here is a cluster's.
struct TmaParams {
  TensorMap a, b0, b1, c;
  int n, tile_rows, tile_cols;
  u32 tiles;
};

}  // namespace km::contraction
