// Moves a wave's rows between global memory and its registers, with nothing in LDS on the way.
#pragma once

#include "kernelmill/warp/cdna/buffer_loader.h"

namespace km::cdna {

// Gives zeros outside the matrix, and for its rows before `first_row`.
template <class L, class T>
KM_DEVICE Operand<T, L> load_rows(const Matrix<T>& matrix, int first_row = 0) {
  constexpr int kRun = 16 / sizeof(T);
  static_assert(L::kRowsPerLane == 1 && bits::consecutive(L::kSlots) >= log2_exact(kRun));
  const Buffer buffer = buffer_of_rows<L::kRows>(matrix);
  const int row = L::lane_row(lane_id());
  Operand<T, L> rows;
  KM_UNROLL
  for (int slot = 0; slot < L::kSize; slot += kRun) {
    const int col = L::lane_col(lane_id()) + L::slot_col(slot);
    const u32 offset = (row * u32(matrix.row_stride) + col) * sizeof(T);
    load_buffer<4>(rows.words + slot / kRun * 4, buffer,
                   row >= first_row && col < matrix.cols ? offset : kOutsideBuffer);
  }
  return rows;
}

// Writes the part of a tile that lies inside the matrix, whose rows start and end on 16 bytes.
// It has Cols columns at most.
template <int Cols = kAllCols, class T, class L>
KM_DEVICE void store_rows(const Matrix<T>& matrix, const Tile<L>& tile) {
  constexpr int kRun = min(L::kColRun, 16 / int(sizeof(T)));
  static_assert(L::kRowsPerLane == 1);
  const Buffer buffer = buffer_of_rows<L::kRows>(matrix);
  const u32 row_start = L::lane_row(lane_id()) * u32(matrix.row_stride);
  for_each_run<kRun>(tile, [&](int, int slot_col, const float* values) {
    if (slot_col >= Cols) return;
    const int col = L::lane_col(lane_id()) + slot_col;
    const Packed<T, kRun> run = pack<T, kRun>(values);
    store_buffer<run.kWords>(buffer, col < matrix.cols ? (row_start + col) * sizeof(T) : kOutsideBuffer,
                             run.words);
  });
}

}  // namespace km::cdna
