// Sums the parts of a tile that several blocks computed, in an order that timing cannot change.
#pragma once

#include "kernelmill/core/tile.h"
#include "params.h"

namespace km::gemm {

// Returns true in the block that arrives last, whose `sum` is then the whole. `last` is in shared memory.
template <int Splits, int Threads, class L, class Sum>
KM_DEVICE bool join_splits(const Partials& partials, u32 tile, int split, Tile<L, Sum>& sum, int& last) {
  constexpr int kRun = 4, kPart = L::kSize * Threads;
  u32* const parts = partials.sums + i64(tile) * Splits * kPart + thread_id() * kRun;
  KM_UNROLL
  for (int i = 0; i < L::kSize; i += kRun) {
    Packed<u32, kRun> run;
    KM_UNROLL
    for (int j = 0; j < kRun; ++j) run.words[j] = bit_cast<u32>(sum[i + j]);
    store(parts + split * kPart + i * Threads, run);
  }
  device_fence();
  block_barrier();
  if (thread_id() == 0) {
    device_fence();
    last = take_ticket(partials.arrivals + tile) == Splits - 1;
    device_fence();
  }
  block_barrier();
  if (!last) return false;

  device_fence();
  sum = {};
  KM_NO_UNROLL
  for (int part = 0; part < Splits; ++part) {
    KM_UNROLL
    for (int i = 0; i < L::kSize; i += kRun) {
      const Packed<u32, kRun> run = load<kRun>(parts + part * kPart + i * Threads);
      KM_UNROLL
      for (int j = 0; j < kRun; ++j) sum[i + j] += bit_cast<Sum>(run.words[j]);
    }
  }
  return true;
}

}  // namespace km::gemm
