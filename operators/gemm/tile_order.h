// The order in which blocks take C's tiles, and where a tile's matrices lie.
#pragma once

#include "kernelmill/core/long_grid.h"
#include "kernelmill/core/matrix.h"
#include "kernelmill/core/offset.h"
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

template <class T>
KM_DEVICE Matrix<T> matrix_of(const BatchedMatrix& batched, int entry, int rows, int cols) {
  const Tensor<2>& matrix = batched.matrix;
  return {static_cast<T*>(matrix.data) + offset_of(batched.batch, entry), matrix.strides[0],
          matrix.strides[1], rows, cols};
}

}  // namespace km::gemm
