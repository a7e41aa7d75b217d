// Matrices in global memory.
#pragma once

#include "kernelmill/core/basics.h"

namespace km {

// What an instance checks when it touches a matrix. Without AnyStrides, rows are contiguous, and
// start and end on a vector's boundary.
template <bool PadRows, bool PadCols, bool AnyStrides>
struct Bounds {
  static constexpr bool kPadRows = PadRows, kPadCols = PadCols, kAnyStrides = AnyStrides;
  using Transposed = Bounds<PadCols, PadRows, AnyStrides>;

  template <class Source>
  KM_DEVICE static bool inside(const Source& source, int row, int col) {
    return (!PadRows || row < source.rows) && (!PadCols || col < source.cols);
  }
};

// The part of a matrix from some element on. Tile copies take any type with these members, so rows
// may also be found through a table or by several indices.
template <class T>
struct Matrix {
  using Element = T;

  T* data;
  i64 row_stride, col_stride;
  int rows, cols;

  KM_DEVICE T* row(int index) const { return data + index * row_stride; }
  // The strides that a row's address is made of, or-ed together.
  KM_DEVICE i64 row_stride_bits() const { return row_stride; }
  KM_DEVICE Matrix below(int skipped) const {
    return {row(skipped), row_stride, col_stride, rows - skipped, cols};
  }

  KM_DEVICE Matrix transposed() const { return {data, col_stride, row_stride, cols, rows}; }
  KM_DEVICE Matrix at_most(int most_rows, int most_cols) const {
    return {data, row_stride, col_stride, min(rows, most_rows), min(cols, most_cols)};
  }
  KM_DEVICE Matrix right_of(int skipped) const { return transposed().below(skipped).transposed(); }
};

// Whether the first Cols columns can be moved Run elements at a time.
template <int Cols, int Run, class Source>
KM_DEVICE bool moves_by_vectors(const Source& source) {
  constexpr int kSize = sizeof(typename Source::Element), kAlignment = min(16, Run * kSize);
  const u64 address_bits = reinterpret_cast<u64>(source.data) | source.row_stride_bits() * kSize;
  return source.col_stride == 1 && address_bits % kAlignment == 0 &&
         (source.cols >= Cols || source.cols % Run == 0);
}

}  // namespace km
