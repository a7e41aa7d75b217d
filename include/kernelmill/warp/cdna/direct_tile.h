// A tile in LDS that direct loads fill, with no register on the way.
#pragma once

#include "kernelmill/arch/cdna.h"
#include "kernelmill/core/matrix.h"

namespace km::cdna {

// One load fills a piece of one or more whole rows, so the 16 spare bytes that spread a column over
// the banks can only lie between pieces. Neighbouring rows therefore go to different pieces.
template <class T, int Rows, int Cols>
class alignas(16) DirectTile {
  static constexpr int kRun = kDirectBytes / sizeof(T), kLanesPerRow = Cols / kRun;
  static_assert(kWaveSize % kLanesPerRow == 0, "a load must cover whole rows");
  static constexpr int kPieces = Rows * kLanesPerRow / kWaveSize;
  static constexpr int kPitch = kWaveSize * kRun + 16 / sizeof(T);

 public:
  // Has the members of a SharedView. Rows given in several steps must have no bit in common.
  template <bool RowMajor>
  struct View {
    using Element = T;
    static constexpr bool kRowMajor = RowMajor;

    T* data;

    KM_DEVICE T* at(u32 row, u32 col) const {
      return data + (RowMajor ? offset(row, col) : offset(col, row));
    }
    KM_DEVICE View from(int row, int col) const { return {at(row, col)}; }
    KM_DEVICE View<!RowMajor> transposed() const { return {data}; }
  };

  KM_DEVICE View<true> view() { return {data_}; }

  // Starts this warp's share of the rows from `first` on. Direct loads check no bounds, so the
  // source's last row stands in for those past it.
  template <int Warps>
  KM_DEVICE void start_loading(const Matrix<T>& source, int first) {
    static_assert(kPieces % Warps == 0);
    const int lane_row = lane_id() / kLanesPerRow * kPieces, col = lane_id() % kLanesPerRow * kRun;
    KM_UNROLL
    for (int pass = 0; pass < kPieces / Warps; ++pass) {
      const int piece = pass * Warps + warp_id();
      load_direct(data_ + piece * kPitch, source.row(min(first + piece + lane_row, source.rows - 1)) + col);
    }
  }

 private:
  KM_DEVICE static int offset(u32 row, u32 col) {
    return row % kPieces * kPitch + row / kPieces * Cols + col;
  }

  T data_[kPieces * kPitch];
};

}  // namespace km::cdna
