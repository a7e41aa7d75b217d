#pragma once

#include "kernelmill/core/dimensions.h"
#include "kernelmill/core/tensor.h"

namespace km::gemm {

inline constexpr int kMostBatchRank = 8;

struct BatchedMatrix {
  Tensor<2> matrix;
  Dimensions<kMostBatchRank> batch;
};

// In the order of the argument out_dtype.
enum class ResultType { usual, fp16, bf16 };

struct Problem {
  BatchedMatrix a, b, c;  // [m][k], [n][k] and [m][n]
  int m, n, k, batch;
  Tensor<1> scale_a, scale_b, bias;  // the terms: float32, or null
  bool has_terms;
  ResultType result;
};

// One matrix of C in tiles. They are taken a band of rows at a time, column by column.
struct TileGrid {
  int rows, cols, band;
};

// The workspace of split-K.
struct Partials {
  u32* arrivals;  // [tile], zeroed
  u32* sums;      // [tile][split][tile.m * tile.n]
};

struct Params {
  Problem problem;
  TileGrid grid;
  Partials partials;
  u32 blocks, first_block;
};

// How many parts of whole slabs a wgmma tile has, side by side.
constexpr int parts_of_tile(int cols) { return cols % 128 == 0 ? 2 : 1; }

// The sums that a block leaves in the workspace for a split job. They go by whole slabs of 64 columns.
constexpr int partial_sums_of_tile(int rows, int cols) { return rows * ((cols + 63) / 64 * 64); }

// A tile here is a cluster's. Those of a last round that would leave many clusters idle are cut into pieces:
// splits along k, or else parts. The jobs are the whole tiles, then each cut tile's first piece, and so on.
struct Schedule {
  u32 whole_tiles, cut_tiles, jobs;
  int splits, split_depth;  // the depth is in elements of k
  bool abreast;             // whether a cluster's blocks lie side by side, and not one below the other
};

struct TmaParams {
  TensorMap a, b, c;
  Problem problem;
  TileGrid grid;
  Schedule schedule;
  void* partial_sums;
  u32 a_bytes;     // of a stage; the rows that a short A leaves unloaded are never written to C
  bool streams_b;  // whether B is the first to leave the L2 cache
  bool joins;      // in the second launch
};

}  // namespace km::gemm
