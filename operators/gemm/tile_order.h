// The order in which blocks take C's tiles.
#pragma once

#include "kernelmill/core/basics.h"
#include "params.h"

namespace km::gemm {

struct TilePlace {
  int entry;  // of the batch
  int row, col;
};

// Blocks that run together cover a near square, so that its rows of A and B stay in L2.
KM_DEVICE TilePlace place_tile(const TileGrid& grid, u32 index) {
  u32 within = take_digit(index, grid.rows * grid.cols);
  u32 in_band = take_digit(within, grid.band * grid.cols);
  const int first_row = within * grid.band;
  const int row = first_row + take_digit(in_band, min(grid.band, grid.rows - first_row));
  return {int(index), row, int(in_band)};
}

}  // namespace km::gemm
