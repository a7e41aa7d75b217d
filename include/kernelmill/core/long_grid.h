// The device's side of runtime/long_grids.h.
#pragma once

#include "kernelmill/core/block_order.h"

namespace km {

// This block's number among `blocks`. Neighbours share a die, unless the blocks may be too many for one
// launch.
KM_DEVICE u32 block_in_long_grid(u32 blocks, u32 first_block) {
  return blocks < 1 << 21 ? block_in_die_order(blocks) : first_block + block_x();
}

}  // namespace km
