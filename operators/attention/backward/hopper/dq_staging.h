// Adds a warp's 16 rows of dQ to the sums in global memory, by way of shared memory and TMA.
#pragma once

#include "common/boxes.h"
#include "kernelmill/warp/hopper/group_product.h"

namespace km::fmha_bwd {

template <int Cols>
struct DqStaging {
  hopper::SwizzledTile<float, 16, Cols> tile;

  KM_DEVICE void add(const attention::RowMaps& sums, const attention::RowRun& rows, int col,
                     const hopper::Accumulator<Cols>& dq) {
    drain();
    wave_barrier();
    // The swizzle gives rows 2r and 2r + 1 the same banks, so odd rows take their columns in another order.
    const int row = lane_id() / 4, odd = row % 2;
    KM_UNROLL
    for (int i = 0; i < Cols / 2; i += 2) {
      const float pair[2] = {odd ? dq[i ^ 8] : dq[i], odd ? dq[(i ^ 8) + 1] : dq[i + 1]};
      store(tile.at(row + i / 2 % 2 * 8, (i / 4 * 8 ^ odd * 16) + lane_id() % 4 * 2), pack<float, 2>(pair));
    }
    hopper::publish_shared_writes();
    wave_barrier();
    if (lane_id() != 0 || rows.first >= rows.end) return;
    for_each_box(tile, sums, rows, col,
                 [](void* shared, const TensorMap* map, const hopper::Coordinates& at) {
                   hopper::add_box(map, at, shared);
                 });
    hopper::commit_stores();
  }

  // Orders the additions so far before any later ones.
  KM_DEVICE void settle() {
    if (lane_id() == 0) hopper::wait_stores_written();
  }

  KM_DEVICE void drain() {
    if (lane_id() == 0) hopper::wait_stores();
  }
};

}  // namespace km::fmha_bwd
