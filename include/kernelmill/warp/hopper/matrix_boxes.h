// Where a matrix of a batch lies in a tensor map, as operators/gemm/tensor_maps.h encodes it.
#pragma once

#include "kernelmill/arch/nvidia/tma.h"
#include "kernelmill/core/basics.h"
#include "kernelmill/core/dimensions.h"

namespace km {

template <int MostRank>
KM_DEVICE hopper::Coordinates box_of(const Dimensions<MostRank>& batch, u32 entry, int row, int col) {
  if (batch.rank == 1) return {col, row, {int(entry), 0, 0}};
  const int inner = take_digit(entry, batch.lengths[0]), middle = take_digit(entry, batch.lengths[1]);
  return {col, row, {inner, middle, int(entry)}};
}

}  // namespace km
