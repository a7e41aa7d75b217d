// What the norm must know of a whole row, and how the row's threads combine their parts of it.
#pragma once

#include "kernelmill/core/basics.h"

namespace km::add_rmsnorm2d_rdquant {

// The sum of X², and the largest |X·gamma|.
template <class Real>
struct Statistics;

template <>
struct Statistics<float> {
  float squares, largest;

  // max() drops a NaN, so the sum carries it: 0 times an infinity or a NaN is NaN.
  KM_DEVICE void add(float x, float weighted) {
    *this = {squares + 0.f * weighted + x * x, max(largest, abs(weighted))};
  }
  KM_DEVICE void join(Statistics other) { *this = {squares + other.squares, max(largest, other.largest)}; }

  // Tells a row that underflowed from one of zeros, which padding makes common.
  KM_DEVICE void note_nonzero(bool has_any) { largest = max(largest, has_any ? 0x1p-126f : 0.f); }

  // Within these bounds nothing overflowed, and what underflowed is below the results' last place.
  KM_DEVICE bool is_extreme() const {
    if (squares == 0 && largest == 0) return false;
    return !(squares > 0x1p-64f && squares < 0x1p100f && largest > 0x1p-100f && largest < 0x1p100f);
  }
};

template <>
struct Statistics<double> {
  double squares, largest;

  KM_DEVICE void add(double x, double weighted) { join({x * x, weighted < 0 ? -weighted : weighted}); }
  KM_DEVICE void join(Statistics other) {
    *this = {squares + other.squares,
             largest > other.largest || largest != largest ? largest : other.largest};
  }
};

// Lies in shared memory, and serves one reduction.
template <class Real, int ThreadsPerRow, int Threads>
class RowReduction {
  static constexpr int kWarpsPerRow = ceil_div(ThreadsPerRow, kWaveSize), kRows = Threads / ThreadsPerRow;

 public:
  KM_DEVICE Statistics<Real> reduce(Statistics<Real> own) {
    KM_UNROLL
    for (int bit = 1; bit < min(ThreadsPerRow, kWaveSize); bit *= 2) own.join(of_other_lane(own, bit));
    if constexpr (kWarpsPerRow == 1) return own;
    if (lane_id() == 0) of_warp_[warp_id()] = own;
    block_barrier();
    return of_row(warp_id() / kWarpsPerRow);
  }

  // The same answer in all threads that must enter the next reduction together: the wave's, or the block's.
  KM_DEVICE bool any_is_extreme(const Statistics<Real>& own_row) const {
    if constexpr (kWarpsPerRow == 1) return wave_any(own_row.is_extreme());
    bool any = own_row.is_extreme();
    KM_UNROLL
    for (int i = 1; i < kRows; ++i) any |= of_row((warp_id() / kWarpsPerRow + i) % kRows).is_extreme();
    return any;
  }

 private:
  KM_DEVICE static Statistics<Real> of_other_lane(const Statistics<Real>& own, int bit) {
    struct Words {
      float each[sizeof own / 4];
    } words = bit_cast<Words>(own);
    KM_UNROLL
    for (float& word : words.each) word = shuffle_xor(word, bit);
    return bit_cast<Statistics<Real>>(words);
  }

  KM_DEVICE Statistics<Real> of_row(int row) const {
    Statistics<Real> whole = of_warp_[row * kWarpsPerRow];
    KM_UNROLL
    for (int i = 1; i < kWarpsPerRow; ++i) whole.join(of_warp_[row * kWarpsPerRow + i]);
    return whole;
  }

  Statistics<Real> of_warp_[Threads / kWaveSize];
};

}  // namespace km::add_rmsnorm2d_rdquant
