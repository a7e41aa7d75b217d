// Where a flat index lies in memory.
#pragma once

#include "kernelmill/core/basics.h"
#include "kernelmill/core/dimensions.h"

namespace km {

template <int MostRank>
KM_DEVICE i64 offset_of(const Dimensions<MostRank>& dimensions, u32 index) {
  i64 offset = 0;
  int at = 0;
  KM_NO_UNROLL
  for (; at + 1 < dimensions.rank; ++at) {
    offset += take_digit(index, dimensions.lengths[at]) * dimensions.strides[at];
  }
  return offset + index * dimensions.strides[at];
}

}  // namespace km
