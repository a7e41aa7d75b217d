// The sums of split jobs, on their way through the workspace. They go by slabs: a warp's 16 rows of 64
// columns.
#pragma once

#include "steps.h"

namespace km::gemm {

// Slabs are numbered within one split, and each lies as its warp holds it.
template <class Sum>
struct PartialSums {
  using Slab = Sums<64, Sum>;
  static constexpr int kRun = 4, kPerLane = 32, kPerSlab = kPerLane * kWaveSize;

  Sum* data;

  KM_DEVICE void write(u32 slab, const Slab& sums) const {
    KM_UNROLL
    for (int i = 0; i < kPerLane; i += kRun) {
      Packed<u32, kRun> run;
      KM_UNROLL
      for (int j = 0; j < kRun; ++j) run.words[j] = bit_cast<u32>(sums[i + j]);
      store(at(slab, i), run);
    }
  }

  // Adds in the order of the splits, so every run gives the same bits.
  KM_DEVICE Slab total(u32 slab, u32 slabs_per_split, int splits) const {
    constexpr int kAtOnce = 3;
    Slab sums{};
    KM_NO_UNROLL
    for (int first = 0; first < splits; first += kAtOnce) {
      Packed<u32, kRun> runs[kAtOnce][kPerLane / kRun] = {};
      KM_UNROLL
      for (int split = 0; split < kAtOnce; ++split, slab += slabs_per_split) {
        KM_UNROLL
        for (int i = 0; i < kPerLane; i += kRun) {
          if (first + split < splits) runs[split][i / kRun] = load<kRun>(at(slab, i));
        }
      }
      KM_UNROLL
      for (int split = 0; split < kAtOnce; ++split) {
        KM_UNROLL
        for (int i = 0; i < kPerLane; ++i) sums[i] += bit_cast<Sum>(runs[split][i / kRun].words[i % kRun]);
      }
    }
    return sums;
  }

 private:
  KM_DEVICE u32* at(u32 slab, int slot) const {
    return reinterpret_cast<u32*>(data) + u64(slab) * kPerSlab + slot * kWaveSize + lane_id() * kRun;
  }
};

}  // namespace km::gemm
