// A TileLoader for products, which wait on little but their loads.
#pragma once

#include "kernelmill/core/tile_copy.h"

namespace km {

// Where vectors do not fit, each thread keeps many single elements on their way at once.
template <class Shared, class Checks, int Threads>
class MatrixLoader {
  using T = typename Shared::Element;
  static constexpr int kRows = Shared::kRows, kCols = Shared::kCols;

 public:
  KM_DEVICE void fetch(const Matrix<T>& source) {
    source_ = source;
    if (by_vectors()) vectors_.fetch(source);
  }

  KM_DEVICE void deliver(Shared& tile) const {
    if (by_vectors()) return vectors_.deliver(tile);
    if constexpr (Checks::kAnyStrides) {
      if (source_.col_stride == 1) return gather<kRows, kCols>(tile.view(), source_);
      gather<kCols, kRows>(tile.view().transposed(), source_.transposed());
    }
  }

 private:
  KM_DEVICE bool by_vectors() const {
    return !Checks::kAnyStrides || moves_by_vectors<kCols, CopyPlan<Shared, Threads>::kRun>(source_);
  }

  // Neighbouring threads take neighbouring columns.
  template <int Rows, int Cols, class View>
  KM_DEVICE static void gather(View tile, const Matrix<T>& source) {
    constexpr int kAcross = min(Cols, Threads), kDown = Threads / kAcross, kAtOnce = min(16, Rows / kDown);
    const int own_row = thread_id() % Threads / kAcross;
    KM_NO_UNROLL
    for (int col = thread_id() % kAcross; col < Cols; col += kAcross) {
      const T* next = source.row(own_row) + col * source.col_stride;
      int rows_left = col < source.cols ? source.rows - own_row : 0;
      KM_NO_UNROLL
      for (int row = 0; row < Rows; row += kAtOnce * kDown, rows_left -= kAtOnce * kDown) {
        Packed<T, 1> elements[kAtOnce];
        KM_UNROLL
        for (int i = 0; i < kAtOnce; ++i, next += kDown * source.row_stride) {
          elements[i] = i * kDown < rows_left ? load<1>(next) : Packed<T, 1>{};
        }
        KM_UNROLL
        for (int i = 0; i < kAtOnce; ++i) store(tile.from(row + own_row, col).at(i * kDown, 0), elements[i]);
      }
    }
  }

  Matrix<T> source_;
  TileLoader<Shared, Matrix<T>, Bounds<Checks::kPadRows, Checks::kPadCols, false>, Threads> vectors_;
};

}  // namespace km
