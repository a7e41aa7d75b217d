// Clusters: blocks that run side by side and can fill each other's shared memory. A kernel that includes this
// header declares `kCluster`, the number of blocks in each.
#pragma once

#include "kernelmill/warp/hopper/ring.h"

#undef KM_ENTRY_ATTRIBUTES
#define KM_ENTRY_ATTRIBUTES(Kernel) __attribute__((cluster_dims(Kernel::kCluster, 1, 1)))

namespace km::hopper {

template <int Blocks>
struct Cluster {
  KM_DEVICE static int rank() { return block_x() % Blocks; }
  KM_DEVICE static u32 index() { return block_x() / Blocks; }
  KM_DEVICE static u32 count() { return grid_x() / Blocks; }

  KM_DEVICE static void barrier() {
    if constexpr (Blocks == 1) {
      block_barrier();
    } else {
      cluster_barrier();
    }
  }

  // Keeps a producer's block alive until the other blocks' last releases have reached it.
  template <int Stages>
  KM_DEVICE static void outlast_releases(Ring<Stages>& ring, Cursor<Stages> at) {
    KM_NO_UNROLL
    for (int left = Blocks == 1 ? 0 : Stages; left > 0; --left, at.advance()) ring.wait_until_free(at);
  }
};

}  // namespace km::hopper
