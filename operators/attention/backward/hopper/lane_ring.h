// A ring whose stages lanes read or write themselves. Each lane arrives for its own accesses, since
// racecheck does not see the warp barrier by which one lane can speak for all.
#pragma once

#include "kernelmill/warp/hopper/ring.h"

namespace km::fmha_bwd {

template <int Stages>
struct LaneRing : hopper::Ring<Stages> {
  KM_DEVICE void init(int consumer_warps, int producer_arrivals = 1) {
    hopper::Ring<Stages>::init(consumer_warps * kWaveSize, producer_arrivals);
  }

  KM_DEVICE void fill(hopper::Cursor<Stages> at) { this->full[at.stage].arrive(); }
  KM_DEVICE void release(hopper::Cursor<Stages> at) { this->empty[at.stage].arrive(); }
};

}  // namespace km::fmha_bwd
