// The shared tile that suits a target's copies from global memory.
#pragma once

#include "kernelmill/core/swizzled_tile.h"

namespace km {

// A SharedView of a PermutedTile. The offsets that a view is moved by must have no bit in common.
template <class T, int Cols, bool RowMajor>
struct PermutedView {
  using Element = T;
  static constexpr bool kRowMajor = RowMajor;
  static constexpr int kRun = 16 / sizeof(T), kRuns = min(8, Cols / kRun), kRunBits = (kRuns - 1) * kRun;

  T* data;
  u32 run;  // kept apart, so that the rest of a constant offset folds into the instruction

  KM_DEVICE PermutedView from(u32 row, u32 col) const {
    const u32 line = RowMajor ? row : col, along = RowMajor ? col : row;
    return {data + line * Cols + (along & ~kRunBits),
            run ^ (along & kRunBits) ^ line % 8 / (8 / kRuns) * kRun};
  }

  KM_DEVICE T* at(int row, int col) const {
    const PermutedView moved = from(row, col);
    return moved.data + moved.run;
  }

  KM_DEVICE PermutedView<T, Cols, !RowMajor> transposed() const { return {data, run}; }
};

// Row-major with no spare bytes: a column is spread over the banks by xor-ing each row's 16-byte runs.
template <class T, int Rows, int Cols>
struct alignas(128) PermutedTile {
  using Element = T;
  static constexpr int kRows = Rows, kCols = Cols;
  static_assert((Cols & (Cols - 1)) == 0 && Cols * sizeof(T) >= 16);

  T data[Rows * Cols];

  KM_DEVICE T* at(int row, int col) { return view().at(row, col); }
  KM_DEVICE PermutedView<T, Cols, true> view() { return {data, 0}; }
};

// Asynchronous copies are slower where a line of global memory lands on two of shared memory.
template <class T, int Rows, int Cols>
using StagedTile = If<kHasAsyncCopy, PermutedTile<T, Rows, Cols>,
                      If<kMatrixUnit == MatrixUnit::mfma && cdna::kCanSwizzle<T, Cols>,
                         cdna::SwizzledTile<T, Rows, Cols>, SharedTile<T, Rows, Cols>>>;

}  // namespace km
