// A tile in CDNA's LDS with no spare bytes and no bank conflicts.
#pragma once

#include "kernelmill/core/shared_tile.h"

namespace km::cdna {

// Which 16-byte runs of a row change places: the row's five low bits each xor a pattern into a run's index.
//
// LDS serves a wave in phases of lanes, and a phase is free of conflicts if its lanes' runs differ in the
// bits that choose a bank. These patterns were found by search. They give that for the 16-byte reads of every
// 32-row and 16-row MFMA operand, for transposing reads, and for BufferLoader's writes.
template <int RowBytes>
struct RunSwizzle {
  KM_CONSTEXPR static u32 pattern(int row_bit) {
    constexpr u32 kFor32Banks = RowBytes == 64 ? 0x56210 : 0x25421;
    constexpr u32 kFor64Banks = RowBytes == 64 ? 0x03210 : RowBytes == 128 ? 0x03241 : 0x03294;
    return (kHasWideLds ? kFor64Banks : kFor32Banks) >> 4 * row_bit & 15;
  }

  static constexpr u32 kRunBits = pattern(0) | pattern(1) | pattern(2) | pattern(3) | pattern(4);
  // A digit for each of 16 rows.
  static constexpr u64 kTable = pattern(0) * 0x1010101010101010ul ^ pattern(1) * 0x1100110011001100ul ^
                                pattern(2) * 0x1111000011110000ul ^ pattern(3) * 0x1111111100000000ul;
  static constexpr u32 kFromRow16 = pattern(4);

  KM_DEVICE static u32 of_row(u32 row) {
    return u32(kTable >> row % 16 * 4) % 16 ^ row / 16 % 2 * kFromRow16;
  }
};

// A SharedView of a SwizzledTile. The offsets that a view is moved by must have no bit in common.
template <class T, int Cols, bool RowMajor>
struct SwizzledView {
  using Element = T;
  using Swizzle = RunSwizzle<Cols * sizeof(T)>;
  static constexpr bool kRowMajor = RowMajor;
  static constexpr u32 kRun = 16 / sizeof(T), kSwizzled = Swizzle::kRunBits * kRun;

  T* data;
  u32 run;  // kept apart, so that the rest of a constant offset folds into the instruction

  KM_DEVICE SwizzledView from(u32 row, u32 col) const {
    const u32 line = RowMajor ? row : col, offset = line * Cols + (RowMajor ? col : row);
    return {data + (offset & ~kSwizzled), run ^ (offset & kSwizzled) ^ Swizzle::of_row(line) * kRun};
  }

  KM_DEVICE T* at(int row, int col) const {
    const SwizzledView moved = from(row, col);
    return moved.data + moved.run;
  }

  KM_DEVICE SwizzledView<T, Cols, !RowMajor> transposed() const { return {data, run}; }
};

template <class T, int Cols>
inline constexpr bool kCanSwizzle = (Cols & (Cols - 1)) == 0 && Cols * sizeof(T) >= 64;

// Row-major.
template <class T, int Rows, int Cols>
struct alignas(16) SwizzledTile {
  using Element = T;
  static constexpr int kRows = Rows, kCols = Cols;
  static_assert(kCanSwizzle<T, Cols> && Rows % 2 == 0);

  T data[Rows * Cols];

  KM_DEVICE T* at(int row, int col) { return view().at(row, col); }
  KM_DEVICE SwizzledView<T, Cols, true> view() { return {data, 0}; }
};

}  // namespace km::cdna
