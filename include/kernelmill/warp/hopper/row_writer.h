// Writes a warp's 16 rows of a result by TMA, a slab at a time, so that the next result's products can
// run meanwhile.
#pragma once

#include "kernelmill/warp/hopper/group_product.h"

namespace km::hopper {

// One for each warp. A slab is filled while the copy engine reads the other.
template <class T>
struct RowStaging {
  SwizzledTile<T, 16, 64> slabs[2];
};

// Where a slab starts among Cols columns. A last one that would cross their end overlaps the one before it.
KM_CONSTEXPR int slab_start(int slab, int cols) { return min(64 * slab, cols - 64); }

template <class T, int Cols>
class RowWriter {
  static_assert(sizeof(T) == 2 && Cols % 16 == 0 && Cols >= 64);
  static constexpr int kSlabs = ceil_div(Cols, 64), kLastStep = Cols - 64 * (kSlabs - 1);

 public:
  using Slab = Operand<T, Rows16<64>>;

  // The map's box is 16 rows of one slab.
  KM_DEVICE RowWriter(const TensorMap& map, RowStaging<T>& staging) : map_(map), staging_(staging) {}

  // The previous rows must have been flushed.
  template <int N>
  KM_DEVICE void hold(const Accumulator<N>& rows, const Coordinates& at) {
    static_assert(N % 64 == 0);
    const auto rounded = round_to<T>(rows);
    KM_UNROLL
    for (int i = 0; i < rounded.kWords; ++i) held_.words[i] = rounded.words[i];
    at_ = at;
    left_ = N / 64;
  }

  // The same in steps, for rows that the caller rounds: their place, then each slab from the first on.
  KM_DEVICE void hold_from(const Coordinates& at) { at_ = at; }
  KM_DEVICE void hold_slab(int index, const Slab& slab) {
    KM_UNROLL
    for (int i = 0; i < Slab::kWords; ++i) held_.words[index * Slab::kWords + i] = slab.words[i];
    left_ = index + 1;
  }

  // After a flush, shows the compiler that the rows' registers are free.
  KM_DEVICE void hold_nothing() { held_ = {}; }

  // Sends the next slab that is held, if any is left.
  KM_DEVICE void advance() {
    if (left_ == 0) return;
    --left_;
    send(take_slab(), at_);
    at_.col += left_ == 1 ? kLastStep : 64;
  }

  KM_DEVICE void send(const Slab& slab, const Coordinates& at) {
    auto& staged = staging_.slabs[turn_ ^= 1];
    wait_stores<1>();
    wave_barrier();
    staged.store(0, slab);
    publish_shared_writes();
    wave_barrier();
    if (lane_id() == 0) {
      store_box(&map_, at, &staged);
      commit_stores();
    }
  }

  KM_DEVICE void flush() {
    KM_NO_UNROLL
    while (left_ > 0) advance();
  }

  // Shared memory must outlive the copy engine's reads.
  KM_DEVICE void finish() {
    flush();
    wait_stores();
  }

 private:
  // Registers cannot be indexed at run time, so the others move up.
  KM_DEVICE Slab take_slab() {
    Slab slab;
    KM_UNROLL
    for (int i = 0; i < Slab::kWords; ++i) slab.words[i] = held_.words[i];
    KM_UNROLL
    for (int i = Slab::kWords; i < held_.kWords; ++i) held_.words[i - Slab::kWords] = held_.words[i];
    return slab;
  }

  const TensorMap& map_;
  RowStaging<T>& staging_;
  Operand<T, Rows16<64 * kSlabs>> held_;
  Coordinates at_;
  int left_ = 0, turn_ = 0;
};

}  // namespace km::hopper
