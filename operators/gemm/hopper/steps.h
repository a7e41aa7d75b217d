// A warpgroup's work on one stage: its 64 rows of A times B. `warp` counts the consumers' warps.
#pragma once

#include "kernelmill/arch/nvidia/wgmma_bytes.h"
#include "kernelmill/warp/hopper/group_product.h"
#include "stage.h"

namespace km::gemm {

template <int Cols, class Sum>
using Sums = Tile<hopper::Rows16<Cols>, Sum>;

template <class L, class Sum>
KM_DEVICE void pin_all(Tile<L, Sum>& sums) {
  KM_UNROLL
  for (int i = 0; i < L::kSize; ++i) hopper::pin(sums[i]);
}

// Starts sums = a·bᵀ, plus sums if `accumulate`, as one group. B's rows count from `first_col`.
template <class Config, int Cols, class Sum>
KM_DEVICE void start_step(Sums<Cols, Sum>& sums, const Stage<Config>& stage, int warp, bool accumulate,
                          int first_col = 0) {
  using namespace hopper;
  using Types = Stage<Config>;
  const auto a = stage.a.view().from(warp / 4 * 64, 0);
  const auto b = stage.b[0].view().from(first_col, 0);
  if constexpr (sizeof(typename Types::A) == 2) {
    start_product<Types::kK>(sums, a, b, accumulate);
  } else {
    pin_all(sums);
    begin_wgmmas();
    KM_UNROLL
    for (int k = 0; k < Types::kK; k += 32) {
      wgmma_bytes<typename Types::A, typename Types::B, Cols>(sums.values, a.from(0, k).bits(),
                                                              b.from(0, k).bits(), accumulate || k > 0);
    }
    commit_wgmmas();
  }
}

// wgmma sums fp8 in less than float32, so each stage's product starts from zero and is then added to `sums`.
// Meanwhile the other warpgroup has the matrix unit. release() frees the stage.
template <class Config, int Cols, class Release>
KM_DEVICE void add_promoted_step(Sums<Cols, float>& sums, const Stage<Config>& stage, int warp,
                                 Release release) {
  constexpr int kChunk = Cols > 192 ? Cols / 2 : Cols;
  KM_UNROLL
  for (int col = 0; col < Cols; col += kChunk) {
    hopper::Accumulator<kChunk> product;
    start_step(product, stage, warp, false, col);
    hopper::finish_product<0>(product);
    if (col + kChunk == Cols) release();
    KM_UNROLL
    for (int i = 0; i < kChunk / 2; ++i) {
      sums[col / 2 + i] += product[i];
      hopper::pin(sums[col / 2 + i]);  // or the addition sinks below the next chunk's start
    }
  }
}

}  // namespace km::gemm
