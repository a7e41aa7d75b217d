// A warpgroup's products: 64 rows, 16 for each warp, laid out as mma.sync's are.
#pragma once

#include "kernelmill/arch/nvidia/wgmma.h"
#include "kernelmill/core/matrix.h"
#include "kernelmill/warp/hopper/swizzled_tile.h"
#include "kernelmill/warp/instructions.h"

namespace km::hopper {

// The highest slots are the highest columns, so any multiple of 16 is a wider layout cut short.
template <int Cols>
struct Rows16 : Tiled<mma::MmaResult, 16, 2 << log2_exact(Cols - 1)> {
  static constexpr int kCols = Cols, kSize = Cols / 2;
};

template <int Cols>
using Accumulator = Tile<Rows16<Cols>>;

// A result's registers are in the order that A takes them.
template <class T, int Cols>
KM_DEVICE Operand<T, Rows16<Cols>> round_to(const Accumulator<Cols>& tile) {
  return {pack<T, Cols / 2>(tile.values)};
}

// This warp's first row among those of its warpgroup.
KM_DEVICE int warp_row() { return warp_id() % 4 * 16; }

template <int N>
KM_DEVICE void pin(Accumulator<N>& c) {
  KM_UNROLL
  for (int i = 0; i < N / 2; ++i) pin(c[i]);
}

// Starts c = a·bᵀ over K, plus c if `accumulate`, as one group.
template <int K, int N, class T, int ARows, bool AStrided, class B>
KM_DEVICE void start_product(Accumulator<N>& c, Descriptor<T, ARows, AStrided> a, B b, bool accumulate) {
  pin(c);
  begin_wgmmas();
  KM_UNROLL
  for (int k = 0; k < K; k += 16) {
    wgmma<T, N, AStrided, B::kStrided>(c.values, a.from(0, k).bits(), b.from(0, k).bits(),
                                       accumulate || k > 0);
  }
  commit_wgmmas();
}

// The same with A in registers, which must not change until the group is done.
template <int N, class T, int K, class B>
KM_DEVICE void start_product(Accumulator<N>& c, Operand<T, Rows16<K>>& a, B b, bool accumulate) {
  pin(c);
  KM_UNROLL
  for (int i = 0; i < K / 4; ++i) pin(a.words[i]);
  begin_wgmmas();
  KM_UNROLL
  for (int k = 0; k < K; k += 16) {
    wgmma<T, N, B::kStrided>(c.values, a.words + k / 4, b.from(0, k).bits(), accumulate || k > 0);
  }
  commit_wgmmas();
}

// Waits until c is done, which was started before the latest `Pending` products.
template <int Pending, int N>
KM_DEVICE void finish_product(Accumulator<N>& c) {
  wait_wgmmas<Pending>();
  pin(c);
}

// Writes a warp's rows to global memory. The four lanes of a row trade pairs, so each stores 16 bytes.
template <bool PadCols, class Destination, int N>
KM_DEVICE void write_rows(const Destination& destination, const Accumulator<N>& tile) {
  using T = typename Destination::Element;
  static_assert(sizeof(T) == 2 && N % 32 == 0);
  const auto rounded = round_to<T>(tile);
  const int member = lane_id() % 4;
  KM_UNROLL
  for (int half = 0; half < 2; ++half) {
    const int row = lane_id() / 4 + 8 * half;
    T* own = destination.row(row) + member * 8;
    KM_UNROLL
    for (int col = 0; col < N; col += 32) {
      Packed<T, 8> run;
      KM_UNROLL
      for (int i = 0; i < 4; ++i) run.words[i] = rounded.words[col / 4 + 2 * i + half];
      KM_UNROLL
      for (int trade = 0; trade < 4; ++trade) {
        const int bit = 1 + trade / 2, low = trade % 2 * (3 - bit);
        const bool upper = member & bit;
        const u32 kept_low = run.words[low], kept_high = run.words[low + bit];
        const u32 received = bit_cast<u32>(shuffle_xor(bit_cast<float>(upper ? kept_low : kept_high), bit));
        run.words[low] = upper ? received : kept_low;
        run.words[low + bit] = upper ? kept_high : received;
      }
      if (row < destination.rows && (!PadCols || col + member * 8 < destination.cols)) store(own + col, run);
    }
  }
}

}  // namespace km::hopper
