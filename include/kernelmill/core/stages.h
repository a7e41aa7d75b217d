// A loop over tiles that keeps the next ones on their way from global memory.
#pragma once

#include "kernelmill/core/tile_copy.h"

namespace km {

// Runs compute(tile, stage) for the tiles from begin to end. fetch(tile) and deliver(stage) are the
// two steps of the TileLoaders that fill a stage. Stages may still be read when this returns.
template <int Stages, class Fetch, class Deliver, class Compute>
KM_DEVICE void run_stages(int begin, int end, Fetch fetch, Deliver deliver, Compute compute) {
  const auto advance = [&](int tile, int stage) {
    if (tile < end) deliver(stage);
    commit_copies();
    if (tile + 1 < end) fetch(tile + 1);
  };
  if (begin < end) fetch(begin);
  KM_NO_UNROLL
  for (int stage = 0; stage < Stages - 1; ++stage) advance(begin + stage, stage);

  int stage = 0, free_stage = Stages - 1;
  KM_NO_UNROLL
  for (int tile = begin; tile < end; ++tile) {
    if constexpr (Stages > 1) wait_copies<max(0, Stages - 2)>();
    block_barrier();
    advance(tile + Stages - 1, free_stage);
    if constexpr (Stages == 1) wait_for_tiles();
    compute(tile, stage);
    free_stage = stage;
    stage = stage + 1 == Stages ? 0 : stage + 1;
  }
}

}  // namespace km
