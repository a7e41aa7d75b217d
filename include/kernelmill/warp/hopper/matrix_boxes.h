// Where a matrix of a batch lies in a tensor map, as runtime/matrix_maps.h encodes it.
#pragma once

#include "kernelmill/arch/nvidia/tma.h"
#include "kernelmill/core/basics.h"
#include "kernelmill/core/dimensions.h"

namespace km::hopper {

// The box that starts at a row and a column of the batch's matrix number `entry`.
template <int MostRank>
KM_DEVICE Coordinates box_of(const Dimensions<MostRank>& batch, u32 entry, int row, int col) {
  if (batch.rank == 1) return {col, row, {int(entry), 0, 0}};
  const int inner = take_digit(entry, batch.lengths[0]), middle = take_digit(entry, batch.lengths[1]);
  return {col, row, {inner, middle, int(entry)}};
}

}  // namespace km::hopper
