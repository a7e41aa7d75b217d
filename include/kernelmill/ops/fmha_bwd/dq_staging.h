// Adds a warp's 16 x 64 part of dQ to the sums in global memory, by way of shared memory and TMA.
#pragma once

#include "kernelmill/warp/hopper/group_product.h"

namespace km::fmha_bwd {

struct DqStaging {
  using Staged = hopper::SwizzledTile<float, 16, 64>;
  Staged tile;

  KM_DEVICE void add(const TensorMap& sums, hopper::Coordinates at, const hopper::Accumulator<64>& dq) {
    drain();
    wave_barrier();
    // The swizzle gives rows 2r and 2r + 1 the same banks, so odd rows go through their columns in another
    // order.
    const int row = lane_id() / 4, odd = row % 2;
    KM_UNROLL
    for (int i = 0; i < 32; i += 2) {
      const float pair[2] = {odd ? dq[i ^ 8] : dq[i], odd ? dq[(i ^ 8) + 1] : dq[i + 1]};
      store(tile.at(row + i / 2 % 2 * 8, (i / 4 * 8 ^ odd * 16) + lane_id() % 4 * 2), pack<float, 2>(pair));
    }
    hopper::publish_shared_writes();
    wave_barrier();
    if (lane_id() != 0) return;
    KM_UNROLL
    for (int slab = 0; slab < Staged::kSlabs; ++slab, at.col += Staged::kSlabCols)
      hopper::add_box(&sums, at, tile.slabs[slab]);
    hopper::commit_stores();
  }

  KM_DEVICE void drain() {
    if (lane_id() == 0) hopper::wait_stores();
  }
};

}  // namespace km::fmha_bwd
