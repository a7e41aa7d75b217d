// A TileLoader that stays fast on rows which vectors do not fit, at the cost of more registers.
#pragma once

#include "kernelmill/core/tile_copy.h"

namespace km {

// Sixteen bytes at any address, by way of the aligned pairs of words that they lie in.
template <class T>
class ShiftedRun {
 public:
  KM_DEVICE void fetch(const T* address, bool inside) {
    skipped_ = reinterpret_cast<u64>(address) % 8;
    const u32* const aligned = reinterpret_cast<const u32*>(reinterpret_cast<const u8*>(address) - skipped_);
    KM_UNROLL
    for (int i = 0; i < 3; ++i) {
      pairs_[i] = inside && (i < 2 || skipped_ > 0) ? load<2>(aligned + 2 * i) : Packed<u32, 2>{};
    }
  }

  KM_DEVICE Packed<T, 16 / sizeof(T)> elements() const {
    Packed<T, 16 / sizeof(T)> run;
    KM_UNROLL
    for (int i = 0; i < 4; ++i) run.words[i] = (u64(word(i + 1)) << 32 | word(i)) >> skipped_ % 4 * 8;
    return run;
  }

 private:
  // Counts from the word that the run starts in.
  KM_DEVICE u32 word(int i) const {
    const u32 early = pairs_[i / 2].words[i % 2], late = pairs_[(i + 1) / 2].words[(i + 1) % 2];
    return skipped_ < 4 ? early : late;
  }

  Packed<u32, 2> pairs_[3];
  u32 skipped_;
};

// Where vectors do not fit, each thread keeps several runs, or many single elements, on their way at once.
template <class Shared, class Checks, int Threads>
class MatrixLoader {
  using T = typename Shared::Element;
  using Plan = CopyPlan<Shared, Threads>;
  static constexpr int kRows = Shared::kRows, kCols = Shared::kCols;

 public:
  KM_DEVICE void fetch(const Matrix<T>& source) {
    source_ = source;
    if (by_vectors()) vectors_.fetch(source);
  }

  KM_DEVICE void deliver(Shared& tile) const {
    if (by_vectors()) return vectors_.deliver(tile);
    if constexpr (Checks::kAnyStrides) {
      if (source_.col_stride == 1 && source_.cols >= kCols) return shift_runs(tile);
      if (source_.col_stride == 1) return gather<kRows, kCols>(tile.view(), source_);
      gather<kCols, kRows>(tile.view().transposed(), source_.transposed());
    }
  }

 private:
  KM_DEVICE bool by_vectors() const {
    return !Checks::kAnyStrides || moves_by_vectors<kCols, Plan::kRun>(source_);
  }

  KM_DEVICE void shift_runs(Shared& tile) const {
    constexpr int kDown = Plan::kRowsPerPass, kAtOnce = min(4, Plan::kPasses);
    const T* next = source_.row(Plan::row()) + Plan::col();
    KM_NO_UNROLL
    for (int row = Plan::row(); row < kRows; row += kAtOnce * kDown) {
      ShiftedRun<T> runs[kAtOnce];
      KM_UNROLL
      for (int i = 0; i < kAtOnce; ++i, next += kDown * source_.row_stride)
        runs[i].fetch(next, row + i * kDown < source_.rows);
      KM_UNROLL
      for (int i = 0; i < kAtOnce; ++i) store(tile.at(row + i * kDown, Plan::col()), runs[i].elements());
    }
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
