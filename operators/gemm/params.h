#pragma once

#include "kernelmill/core/dimensions.h"
#include "kernelmill/core/tensor.h"

namespace km::gemm {

inline constexpr int kMostBatchRank = 8;

struct BatchedMatrix {
  Tensor<2> matrix;
  Dimensions<kMostBatchRank> batch;
};

struct Problem {
  BatchedMatrix a, b, c;  // [m][k], [n][k] and [m][n]
  int m, n, k, batch;
};

// One matrix of C in tiles. They are taken a band of rows at a time, column by column.
struct TileGrid {
  int rows, cols, band;
};

// The workspace of split-K.
struct Partials {
  u32* arrivals;  // [tile], zeroed
  float* sums;    // [tile][split][tile.m * tile.n]
};

struct Params {
  Problem problem;
  TileGrid grid;
  Partials partials;
  u32 first_block;
};

// How many parts of whole slabs a wgmma tile has, side by side.
constexpr int parts_of_tile(int cols) { return cols % 128 == 0 ? 2 : 1; }

// A tile here is a cluster's. Those of a last round that would leave most clusters idle go in parts.
struct TmaParams {
  TensorMap a, b, c;
  Problem problem;
  TileGrid grid;
  u32 whole_tiles, jobs;  // a job is a whole tile or, after those, a part of one
  u32 a_bytes;            // of a stage; the rows that a short A leaves unloaded are never written to C
};

}  // namespace km::gemm
