// An order of blocks that suits a GPU of several dies.
#pragma once

#include "kernelmill/core/basics.h"

namespace km {

// CDNA 3 and 4 deal blocks round-robin to their dies, each of which has its own L2 cache.
inline constexpr u32 kDies = kHasEightDies ? 8 : 1;

// This block's number among `blocks`, in an order that keeps neighbours on one die. Each die gets one
// stretch of the numbers, so it is for blocks that take equally long.
KM_DEVICE u32 block_in_die_order(u32 blocks) {
  const u32 die = block_x() % kDies;
  return die * (blocks / kDies) + min(int(die), int(blocks % kDies)) + block_x() / kDies;
}

}  // namespace km
